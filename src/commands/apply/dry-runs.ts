import type { KubeClient, WriteOptions } from '../../kube/api.ts';
import { ApiError } from '../../kube/errors.ts';
import { parseExactly, stringifyExactly } from '../../model/exact-json.ts';
import { stringAt } from '../../model/fields.ts';
import { mergePatch } from '../../model/merge-patch.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { type Rejection, rejectionOf } from '../../model/rejection.ts';
import type { Resource } from '../../model/resource.ts';
import { interimManager } from '../../plan/apply/fields/takeover.ts';
import { reviewAccess } from '../../read/dry-runs.ts';

export type DryRunResult = { object: KubeObject; rejection?: undefined } | { object?: undefined; rejection: Rejection };

/** The questions that we put to the server about one object. None of them changes anything. */
export class DryRuns {
  readonly #client: KubeClient;
  readonly #resource: Resource;
  readonly #options: WriteOptions & { fieldManager: string };

  constructor(client: KubeClient, resource: Resource, fieldManager: string, onWarning: (text: string) => void) {
    this.#client = client;
    this.#resource = resource;
    this.#options = { dryRun: true, fieldManager, onWarning };
  }

  apply(manifest: Manifest, force: boolean): Promise<DryRunResult> {
    return answer(this.#client.apply(this.#resource, manifest, { ...this.#options, force, fieldValidation: 'Strict' }));
  }

  /** May the live object become exactly this? Unlike an apply, it can take away another manager's field. */
  rewrite(live: KubeObject, wanted: KubeObject): Promise<DryRunResult> {
    const { namespace, name, uid } = live.metadata;
    const options = { ...this.#options, fieldManager: interimManager(this.#options.fieldManager) };
    const body = mergePatch(live, wanted);
    return answer(this.#client.patch(this.#resource, { namespace, name, uid }, { type: 'merge', body }, options));
  }

  post(manifest: Manifest): Promise<DryRunResult> {
    return answer(this.#client.create(this.#resource, manifest, { ...this.#options, fieldValidation: 'Strict' }));
  }

  /** Would it be accepted as a new object? The name is found to be taken only after validation and admission. */
  async create(manifest: Manifest): Promise<Rejection | undefined> {
    const { rejection } = await this.post(manifest);
    return rejection?.origin === 'name-taken' ? undefined : rejection;
  }

  /** What a create would make of it, which the server shows only under a name that is free. Else the manifest. */
  async preview(manifest: Manifest): Promise<Manifest> {
    const { name = '' } = manifest.metadata;
    const free = `${name.slice(0, 40)}dryrun`;
    const options = { ...this.#options, onWarning: undefined };
    const renamed = { ...manifest, metadata: { ...manifest.metadata, name: free } };
    const { object } = await answer(this.#client.create(this.#resource, renamed, options));
    return object ? (parseExactly(stringifyExactly(object).replaceAll(free, () => name)) as Manifest) : manifest;
  }

  /** The authorizer's reason for letting us create such an object, which names the binding. Empty if it gives none. */
  async grantToCreate({ metadata: { namespace } }: KubeObject): Promise<string> {
    const { group, plural: resource } = this.#resource;
    const spec = { resourceAttributes: { verb: 'create', group, resource, namespace } };
    return stringAt(await reviewAccess(this.#client, 'SelfSubjectAccessReview', spec), 'status.reason') ?? '';
  }

  async delete({ metadata: { namespace, name, uid } }: KubeObject): Promise<Rejection | undefined> {
    const options = { dryRun: true, propagation: 'Orphan' } as const;
    return this.#client.delete(this.#resource, { namespace, name, uid }, options).then(() => undefined, rejected);
  }
}

function answer(request: Promise<KubeObject>): Promise<DryRunResult> {
  return request.then(
    (object) => ({ object }),
    (error: unknown) => ({ rejection: rejected(error) }),
  );
}

export function rejected(error: unknown): Rejection {
  if (error instanceof ApiError) return rejectionOf(error.verbatim, error);
  throw error;
}
