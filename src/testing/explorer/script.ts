import { hasStatus } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { UsageError } from '../../model/errors.ts';
import { isRecord } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import { resourceName } from '../../model/resource.ts';
import type { ControlPlane } from '../control-plane.ts';
import type { FaultTarget } from './faults.ts';
import type { Run } from './scenario.ts';
import { withoutRunId } from './state.ts';

/** One of the scenario's objects, with enough of its history to make it again. */
interface Made {
  manifest: Manifest;
  role: FaultTarget['role'];
  patches: [body: Record<string, unknown>, options?: { subresource?: string }][];
  /** The steps at whose end it was alive. */
  steps: string[];
  isDeleted: boolean;
}

/** Carries out a scenario's own writes, and remembers them. */
export class Script {
  readonly run: Run;
  readonly #plane: ControlPlane;
  readonly #beforeWrite: (resource: string, manifest: Manifest) => Promise<void>;
  readonly #made: Made[] = [];
  /** The owners of the scenario's objects, by kind and name. */
  readonly #owners = new Set<string>();
  /** The namespaces that the scenario made. They outlast the run, and no check looks at them. */
  readonly namespaces = new Set<string>();

  constructor(
    plane: ControlPlane,
    namespace: string,
    beforeWrite: (resource: string, manifest: Manifest) => Promise<void>,
  ) {
    this.#plane = plane;
    this.#beforeWrite = beforeWrite;
    this.run = {
      namespace,
      create: (...manifests) => this.create('parent', manifests),
      get: async (manifest) => plane.get(await this.#placed(manifest)),
      patch: async (manifest, body, options) => {
        const placed = await this.#placed(manifest);
        this.#find(placed)?.patches.push([body, options]);
        return this.#patch(placed, body, options);
      },
      delete: async (...manifests) => {
        for (const manifest of manifests) await this.#delete(await this.#placed(manifest));
      },
    };
  }

  async create(role: FaultTarget['role'], manifests: readonly Manifest[]): Promise<KubeObject[]> {
    const stored: KubeObject[] = [];
    for (const given of manifests) {
      const manifest = await this.#placed(given);
      const { name } = manifest.metadata;
      if (!name) throw new UsageError(`a scenario's ${manifest.kind} needs a name, so that a fault can make it again`);
      if (isKind(manifest, builtin.namespace)) this.#addNamespace(name);
      else this.#made.push({ manifest, role, patches: [], steps: [], isDeleted: false });
      await this.#beforeWrite(resourceName(await this.#plane.resourceOf(manifest)), manifest);
      const created = await this.#plane.create(manifest);
      stored.push(...(role === 'dependency' && hasOwnStatus(manifest) ? [await this.#setStatus(manifest)] : created));
    }
    return stored;
  }

  /** A step for each object that is left, newest first. */
  teardown(): [name: string, act: () => Promise<void>][] {
    return this.#made
      .filter(({ isDeleted }) => !isDeleted)
      .reverse()
      .map(({ manifest }) => [`delete ${this.#describe(manifest)}`, () => this.#delete(manifest)]);
  }

  endStep(step: string): void {
    for (const made of this.#made) if (!made.isDeleted) made.steps.push(step);
  }

  /** To be called when a step has settled, since an operator may adopt what the scenario made. */
  noteOwners(objects: readonly KubeObject[]): void {
    const own = new Set(this.#made.map(({ manifest }) => describeObject(manifest)));
    const owners = objects.filter((object) => own.has(describeObject(object))).flatMap(ownersOf);
    for (const { kind, name } of owners) this.#owners.add(`${kind} ${name}`);
  }

  /** An owner of the scenario's other objects is left out: nothing would bring those back after it. */
  targets(): FaultTarget[] {
    return this.#made.flatMap(({ manifest: { kind, metadata }, role, steps }, index) => {
      const name = withoutRunId(metadata.name ?? '', this.run.namespace);
      return role === 'parent' && this.#owners.has(`${kind} ${metadata.name}`)
        ? []
        : [{ index, kind, name, role, steps }];
    });
  }

  /** Deletes a target behind the scenario's back. Undefined if it is not there to delete. */
  async take({ index }: FaultTarget): Promise<{ uid: string; isGone: boolean } | undefined> {
    const made = this.#made[index];
    const object = made && (await this.#plane.get(made.manifest));
    if (!object || isTerminating(object)) return undefined;
    await this.#plane.delete(object);
    return { uid: object.metadata.uid, isGone: !(await this.#plane.get(object)) };
  }

  async makeAgain({ index }: FaultTarget): Promise<void> {
    const made = this.#made[index];
    if (!made) return;
    await this.#plane.create(made.manifest);
    for (const [body, options] of made.patches) await this.#patch(made.manifest, body, options);
  }

  /** A create drops the status, and the controller that would write a dependency's does not run here. */
  async #setStatus(manifest: Manifest): Promise<KubeObject> {
    const body = { status: manifest.status };
    return this.#patch(manifest, body, { subresource: 'status' }).catch((error) => {
      // The kind has no such subresource, so its status is a field like any other.
      if (!hasStatus(error, 404)) throw error;
      return this.#patch(manifest, body);
    });
  }

  #addNamespace(name: string): void {
    if (!name.includes(this.run.namespace)) {
      throw new UsageError(
        `the name of Namespace ${name} must contain run.namespace; one that all runs share belongs in the explorer's manifests`,
      );
    }
    this.namespaces.add(name);
  }

  async #patch(manifest: Manifest, ...[body, options]: Made['patches'][number]): Promise<KubeObject> {
    const object = await this.#plane.get(manifest);
    if (!object) throw new UsageError(`cannot patch ${describeObject(manifest)}: it does not exist`);
    const identity = { ...object.metadata, resourceVersion: undefined };
    return this.#plane.client.patch(await this.#plane.resourceOf(object), identity, { type: 'merge', body }, options);
  }

  async #delete(manifest: Manifest): Promise<void> {
    const made = this.#find(manifest);
    if (made) made.isDeleted = true;
    const object = await this.#plane.get(manifest);
    if (object) await this.#plane.delete(object);
  }

  #find(manifest: Manifest): Made | undefined {
    const isSame = (other: Manifest): boolean =>
      other.apiVersion === manifest.apiVersion && describeObject(other) === describeObject(manifest);
    return this.#made.findLast((made) => isSame(made.manifest));
  }

  #describe(manifest: Manifest): string {
    return withoutRunId(describeObject(manifest), this.run.namespace);
  }

  async #placed(manifest: Manifest): Promise<Manifest> {
    const { namespaced } = await this.#plane.resourceOf(manifest);
    const namespace = namespaced ? (manifest.metadata.namespace ?? this.run.namespace) : undefined;
    return { ...manifest, metadata: { ...manifest.metadata, namespace } };
  }
}

function hasOwnStatus({ status }: Manifest): boolean {
  return isRecord(status) && Object.keys(status).length > 0;
}
