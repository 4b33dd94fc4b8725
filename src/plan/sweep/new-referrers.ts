// Using an object does not write to it, so no precondition can see a user that arrives after the sweep was planned.
import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { parentsOf } from '../../graph/parents.ts';
import { referencesOf } from '../../graph/references.ts';
import type { Removal } from '../../impact/cascade.ts';
import { follow } from '../../impact/follow.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { reachableFrom } from '../../model/collections.ts';
import { isProtected } from '../../model/conventions.ts';
import { type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import { nameKey, type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { Step } from '../../model/step.ts';
import { fingerprint } from '../../secrets/fingerprint.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import { mentionsOf } from './copies.ts';
import { reachesFar } from './users.ts';

const { pod, deployment, replicaSet, statefulSet, daemonSet, job, cronJob } = builtin;

/** The likeliest users. Each watch takes a connection, so the other kinds are only read again afterwards. */
export const WATCHED_USERS: Resource[] = [pod, deployment, replicaSet, statefulSet, daemonSet, job, cronJob];
/** Many or large, and never the user of an orphan. */
const NEVER_USERS = [builtin.secret, builtin.configMap].map(kindKey);

export interface NewReferrer {
  user: KubeObject;
  used: KubeObject;
}

/** What a sweep sets out to delete, indexed to tell who has a stake in it. */
export class SweptObjects {
  readonly #planned: Graph;
  readonly #byUid: Map<string, KubeObject>;
  readonly #byName: Map<string, KubeObject>;
  readonly #areCopies: boolean;
  readonly #isSwept = ({ uid }: { uid: string }): boolean => this.#byUid.has(uid);

  constructor(planned: Graph, objects: readonly KubeObject[], areCopies: boolean) {
    this.#planned = planned;
    this.#byUid = new Map(objects.map((object) => [object.metadata.uid, object]));
    // A copy may be mentioned in a field whose value a snapshot hides.
    const refsTo = (ref: Ref): Ref[] => (areCopies ? [ref, { ...ref, name: fingerprint(ref.name) }] : [ref]);
    this.#byName = new Map(objects.flatMap((object) => refsTo(refOf(object)).map((ref) => [nameKey(ref), object])));
    this.#areCopies = areCopies;
  }

  /** Those that a whole object refers to. An object that goes with them, as a new Pod of an orphan does, uses none. */
  usedBy(user: KubeObject, graph = this.#planned): KubeObject[] {
    const owners = ownersOf(user);
    if (this.#isSwept(user.metadata) || (owners.length > 0 && owners.every(this.#isSwept))) return [];
    const refs = referencesOf(graph, user).map(({ to }) => to);
    const [copy] = this.#areCopies ? this.#byUid.values() : [];
    if (copy) {
      const { apiVersion, kind } = copy;
      const namespace = copy.metadata.namespace && user.metadata.namespace;
      refs.push(...mentionsOf(user).map((name) => ({ apiVersion, kind, namespace, name })));
    }
    return [...new Set(refs.flatMap((ref) => this.#byName.get(nameKey(ref)) ?? []))];
  }

  /** These objects and the owners above them, whose going would be their end. */
  withOwners(objects: readonly KubeObject[]): Set<KubeObject> {
    return reachableFrom(objects, (object) => ownersOf(object).flatMap(({ uid }) => this.#byUid.get(uid) ?? []));
  }

  /** A quick test before `withNewStakes`: something outside the sweep has been protected, or has a parent that may be in it. */
  mayHaveNewStakes(graph: Graph, scope: string | undefined): boolean {
    const hasStake = (it: KubeObject): boolean =>
      isProtected(it) || parentsOf(graph, it).some(([uid, tie]) => tie !== 'owner' || this.#byUid.has(uid));
    return everything(graph, scope).objects.some(
      (it) => !this.#isSwept(it.metadata) && this.#isNews(it) && hasStake(it),
    );
  }

  /** Those whose delete, by these steps, would now take something protected or a dependent, token or Endpoints that was not planned. */
  withNewStakes(graph: Graph, steps: readonly Step[]): KubeObject[] {
    const isSwept = ({ object }: Removal): boolean => this.#byUid.has(object.metadata.uid);
    const isStake = ({ object, via }: Removal): boolean =>
      via === 'owner' ||
      isProtected(object) ||
      (via === 'parent' && !this.#planned.snapshot.entryWithUid(uidOf(object)));
    const stakes = [...follow(graph, steps).removals.values()].filter((it) => !isSwept(it) && isStake(it));
    const above = [...reachableFrom(stakes, ({ from }) => (from ? [from] : []))].filter(isSwept);
    const shielded = steps.flatMap(({ object }) => {
      const live = graph.snapshot.entryWithUid(object.metadata.uid ?? '')?.object;
      return live && isProtected(live) ? live : [];
    });
    return [...above.map(({ object }) => object), ...shielded];
  }

  /** After the sweep: who now refers to one of these, and finds nothing. Only what was written since is read whole. */
  missedIn(graph: Graph, scope: string | undefined): NewReferrer[] {
    const listsOf = (resource: Resource): KubeObject[] => {
      const namespace = reachesFar(resource) ? undefined : scope;
      return graph.list(resource, { namespace }).objects;
    };
    // A CRD is large, and refers only to the Service of its conversion webhook.
    const hasServices = [...this.#byUid.values()].some((it) => isKind(it, builtin.service));
    return graph.kinds.stored
      .filter((resource) => !NEVER_USERS.includes(kindKey(resource)))
      .filter((resource) => hasServices || kindKey(resource) !== kindKey(builtin.crd))
      .flatMap(listsOf)
      .filter((object) => this.#isNews(object))
      .flatMap((object) => graph.whole(object) ?? [])
      .flatMap((user) =>
        [...new Set([...this.usedBy(user), ...this.usedBy(user, graph)])].map((used) => ({ user, used })),
      )
      .filter(({ used }) => graph.find(refOf(used)).state === 'absent');
  }

  #isNews({ metadata }: KubeObject): boolean {
    const planned = this.#planned.snapshot.entryWithUid(metadata.uid)?.object;
    return planned?.metadata.resourceVersion !== metadata.resourceVersion;
  }
}
