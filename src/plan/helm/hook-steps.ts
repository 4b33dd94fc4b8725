import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { kindDescribedBy } from '../../model/definition.ts';
import { SECOND } from '../../model/duration.ts';
import { conditionOf, hasCondition, stringAt, valuesAt } from '../../model/fields.ts';
import { hookEventsOf, isAwaited } from '../../model/helm.ts';
import { isTerminating, type KubeObject, type Manifest } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref, refOf, versionOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { type DeleteStep, NOT_YET_CREATED, type Step, type Until } from '../../model/step.ts';
import type { DeletePolicy, Hook } from './hooks.ts';
import { type HelmRelease, hookManifestsOf } from './release.ts';

/** Why a hook cannot be run. */
export interface Obstacle {
  hook: Hook;
  object?: Ref;
  /** Ends the sentence "The hook cannot be run: …". */
  problem: string;
  /** It can be run once this has been deleted. */
  inTheWay?: KubeObject;
}

/** A hook's manifest, with the address at which it is created. */
interface Placed {
  resource: Resource;
  object: Manifest;
}

const CLAIM_NAMES = ['spec', 'spec.template.spec'].map((pod) => `${pod}.volumes.persistentVolumeClaim.claimName`);

/** Turns hooks into waves, one hook after another, and keeps track of what those will have created and deleted. */
export class HookSteps {
  readonly obstacles: Obstacle[] = [];
  readonly #graph: Graph;
  readonly #release: HelmRelease;
  /** What will bear a name, where that is not what bears it now. */
  readonly #bearers = new Map<string, KubeObject | undefined>();

  constructor(graph: Graph, release: HelmRelease) {
    this.#graph = graph;
    this.#release = release;
  }

  /** Clears the way for a hook if its policy says so, creates it, and waits for it if it is a Job or a Pod. */
  run(hook: Hook): Step[][] {
    const placed = this.#place(hook, (obstacle) => this.obstacles.push({ hook, ...obstacle }));
    // The Pod of an earlier try holds a claim even after it has ended, so its hook is cleared ahead of its turn.
    const users = placed.flatMap(({ object }) => this.#hooksMounting(object));
    const clearing = [users, [hook]].map((hooks) => hooks.flatMap((it) => this.remove(it, 'before-hook-creation')));
    const onFailure = hook.policies.includes('hook-failed') ? '; it is deleted if it fails' : '';
    const reason = `a ${hook.event} hook, of weight ${hook.weight}${onFailure}`;
    for (const { object } of placed) {
      const bearer = this.#bearerOf(object);
      if (!bearer) this.#bearers.set(nameKeyOf(object), toBeCreated(object));
      else if (!this.#isFromEarlierTry(bearer)) {
        const problem = 'its name is taken, and its delete policy lacks before-hook-creation';
        this.obstacles.push({ hook, object: refOf(bearer), problem, inTheWay: bearer });
      }
    }
    return [
      ...clearing,
      placed.map((subject): Step => ({ action: 'create', ...subject, reason })),
      placed.flatMap((it): Step[] => (isAwaited(it.object) ? [{ action: 'wait', ...it, until: SUCCESS }] : [])),
    ];
  }

  /** Only before its creation is a hook's name cleared of an object that is not the hook. Helm never deletes a CRD. */
  remove(hook: Hook, policy: DeletePolicy): DeleteStep[] {
    return (hook.policies.includes(policy) ? this.#place(hook) : []).flatMap(({ resource, object: manifest }) => {
      const object = this.#bearerOf(manifest);
      if (!object || isKind(object, builtin.crd)) return [];
      if (policy !== 'before-hook-creation' && hookEventsOf(object).length === 0) return [];
      this.forget(object);
      const [subject = { resource, object }] = located(this.#graph, object);
      // Helm leaves it terminating, too, for as long as it keeps the hook that mounts it.
      const linger = policy !== 'before-hook-creation' && this.#hooksMounting(object).length > 0;
      const until = linger ? '; it stays terminating while the Pod of another hook holds it' : '';
      const reason = `by the policy ${policy} of a ${hook.event} hook${until}`;
      return [{ action: 'delete', ...subject, reason, ...(linger && { linger }) }];
    });
  }

  /** Once all have succeeded, Helm removes them in reverse. */
  tidy(hooks: readonly Hook[]): Step[][] {
    return hooks.toReversed().map((hook) => this.remove(hook, 'hook-succeeded'));
  }

  /** It will be gone before the hooks that are planned from now on. */
  forget(object: KubeObject): void {
    this.#bearers.set(nameKeyOf(object), undefined);
  }

  /** The hooks whose Job or Pod will be there by then, with this claim among its volumes. */
  #hooksMounting(claim: Manifest): Hook[] {
    const { namespace, name } = claim.metadata;
    const mounts = ({ object }: Placed): boolean =>
      object.metadata.namespace === namespace &&
      CLAIM_NAMES.some((path) => valuesAt(object, path).includes(name)) &&
      this.#bearerOf(object) !== undefined;
    const hooks = isKind(claim, builtin.claim) ? Object.values(this.#release.hooks).flat() : [];
    return hooks.filter((hook) => this.#place(hook).some(mounts));
  }

  #bearerOf(manifest: Manifest): KubeObject | undefined {
    const ref = refOf(manifest);
    return this.#bearers.has(nameKey(ref)) ? this.#bearers.get(nameKey(ref)) : this.#graph.get(ref);
  }

  /**
   * Helm 3 fails when the name is taken. Helm 4 takes the object over, and so would take the success of last year's
   * Job for today's. We take over only the hook of this very revision, which lets a run that was cut short go on.
   */
  #isFromEarlierTry(bearer: KubeObject): boolean {
    const { uid, creationTimestamp = '' } = bearer.metadata;
    if (hookEventsOf(bearer).length === 0 || isTerminating(bearer)) return false;
    const isRecent = Date.parse(creationTimestamp) + SECOND > this.#release.deployedAt;
    return uid === NOT_YET_CREATED || isRecent || isKind(bearer, builtin.crd);
  }

  #place({ manifests }: Hook, refuse: (obstacle: Omit<Obstacle, 'hook'>) => void = () => {}): Placed[] {
    if (!manifests) refuse({ problem: 'its manifest cannot be read' });
    return (manifests ?? []).flatMap((manifest) => {
      const resource = this.#resourceOf(manifest);
      const { name, namespace: own } = manifest.metadata;
      const namespace = resource?.namespaced === false ? undefined : own || this.#release.namespace;
      const object = { ...manifest, metadata: { ...manifest.metadata, namespace } };
      if (!name) refuse({ problem: 'it has no name' });
      else if (!resource) refuse({ object: refOf(object), problem: `${manifest.apiVersion} does not serve its kind` });
      else if (this.#graph.find(refOf(object)).state !== 'unknown') return [{ resource, object }];
      else refuse({ object: refOf(object), problem: 'whether its name is taken cannot be read' });
      return [];
    });
  }

  /** Its kind may be one that another hook defines. */
  #resourceOf(manifest: Manifest): Resource | undefined {
    const version = versionOf(manifest.apiVersion);
    const served = this.#graph.resourceOf(manifest);
    if (served) return served.versions.includes(version) ? { ...served, version } : undefined;
    const defined = hookManifestsOf(this.#release).flatMap((it) => kindDescribedBy(it) ?? []);
    const kind = defined.find((it) => isKind(manifest, it));
    return kind && { ...kind, version };
  }
}

/** Stands for the object in the steps that follow its creation. */
export function toBeCreated({ apiVersion, kind, metadata }: Manifest): KubeObject {
  const { namespace, name = '', annotations } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, annotations, uid: NOT_YET_CREATED } };
}

const SUCCESS: Until = {
  type: 'holds',
  goal: 'succeed',
  test: (live) => hasCondition(live, 'Complete') || stringAt(live, 'status.phase') === 'Succeeded',
  failure(live): string | undefined {
    if (!live) return 'it was deleted before it was seen to succeed';
    const failed = conditionOf(live, 'Failed');
    if (failed?.status === 'True') return `it ended with ${failed.reason ?? 'a failure'}`;
    return stringAt(live, 'status.phase') === 'Failed' ? 'it ended in the phase Failed' : undefined;
  },
};
