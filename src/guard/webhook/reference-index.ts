import type { Catalogue } from '../../catalogue/catalogue.ts';
import { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/identity.ts';
import { type Child, childrenAmong, parentsOf } from '../../graph/parents.ts';
import { ALL_ACCOUNTS, accountsOf, hasStockRole, usersOf } from '../../graph/rbac.ts';
import { possibleSecretsOf, referencesOf } from '../../graph/references.ts';
import { hasCleanup, isBinding, isCustom, isExtension } from '../../graph/traits.ts';
import type { Relatives } from '../../impact/relatives.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { Index } from '../../model/collections.ts';
import { isProtected } from '../../model/conventions.ts';
import { recordsAt, stringsAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, uidOf } from '../../model/object.ts';
import { finish, type Pausable } from '../../model/pausable.ts';
import { groupKindOf, nameKey, type Ref } from '../../model/ref.ts';
import { fingerprint } from '../../secrets/fingerprint.ts';
import { mentionsOf } from '../../secrets/mentions.ts';
import type { Snapshot } from '../../snapshot/snapshot.ts';

const FINALIZED = 'finalized';
const OBJECTS_PER_STEP = 200;

/** Who is tied to an object, as an index that follows each change, so that no request has to look at every object. */
export class ReferenceIndex {
  readonly #snapshot: Snapshot;
  readonly #catalogue: Catalogue;
  #uids = new Index();
  /** The UIDs that have yet to be indexed again. */
  #backlog: string[] = [];

  constructor(snapshot: Snapshot, catalogue: Catalogue) {
    this.#snapshot = snapshot;
    this.#catalogue = catalogue;
  }

  update(objects: readonly KubeObject[]): void {
    const graph = new Graph(this.#snapshot, this.#catalogue);
    for (const object of objects) {
      const { uid } = object.metadata;
      this.remove(uid);
      for (const key of keysFor(graph, object)) this.#uids.add(uid, key);
    }
  }

  remove(uid: string): void {
    this.#uids.remove(uid);
  }

  /**
   * What a field refers to depends on which kinds are served, so a change of kinds calls for this. The protected objects
   * can be found at once, and the rest after `catchUp`.
   */
  restart(): void {
    const objects = this.#snapshot.storedObjects();
    this.#uids = new Index();
    this.#backlog = objects.map(uidOf);
    this.update(objects.filter(isProtected));
  }

  /** Several callers may be at it at once, and share the work. */
  *catchUp(): Pausable<void> {
    while (this.#backlog.length > 0) {
      this.update(this.#objectsWith(this.#backlog.splice(-OBJECTS_PER_STEP)));
      yield;
    }
  }

  rebuild(): void {
    this.restart();
    finish(this.catchUp());
  }

  /** The protected objects of a namespace, of a kind, or else of the cluster. */
  protectedAmong({ namespace, kind }: { namespace?: string; kind?: string }): KubeObject[] {
    return this.#find(namespace ? `protected in ${namespace}` : kind ? `protected ${kind}` : 'protected');
  }

  hasChildren({ metadata }: KubeObject): boolean {
    return this.#backlog.length > 0 || this.#uids.find(`child ${metadata.uid}`).length > 0;
  }

  relativesIn(graph: Graph): Relatives {
    const indexed = (key: string): Child[] =>
      this.#find(`child ${key}`).flatMap((object) =>
        parentsOf(graph, object).flatMap(([parent, tie]) => (parent === key ? { object, tie } : [])),
      );
    return {
      childrenOf: (parent) => childrenAmong(graph, parent, indexed),
      terminatingIn: (namespace) => this.#find(`terminating ${namespace}`),
    };
  }

  referrersOf(ref: Ref): KubeObject[] {
    const hidden = isKind(ref, builtin.secret) ? this.#find(`hides ${ref.namespace} ${fingerprint(ref.name)}`) : [];
    return [...this.#find(`refers ${nameKey(ref)}`), ...hidden];
  }

  /** The workloads and roles that may rely on the object without a reference: by its name, or as one Helm release. */
  associatesOf(object: KubeObject): KubeObject[] {
    const { namespace, name } = object.metadata;
    const release = helmReleaseOf(object);
    const isSetting = isKind(object, builtin.configMap, builtin.secret);
    const homes = isSetting ? [namespace, undefined] : [];
    return [
      ...homes.flatMap((home) => this.#find(`names ${home} ${fingerprint(name)}`)),
      ...(release ? this.#find(`deployed by ${release}`) : []),
    ];
  }

  /** Whether the namespace's accounts have rights as a group, which no binding of their own shows. */
  hasGroupRights(namespace: string | undefined): boolean {
    return [ALL_ACCOUNTS, `${ALL_ACCOUNTS}:${namespace}`].some((group) => this.#find(`grants ${group}`).length > 0);
  }

  /** The objects with a finalizer that waits for a controller other than Kubernetes' own. */
  finalized(): KubeObject[] {
    return this.#find(FINALIZED);
  }

  #find(key: string): KubeObject[] {
    return this.#objectsWith(this.#uids.find(key));
  }

  #objectsWith(uids: readonly string[]): KubeObject[] {
    return uids.flatMap((uid) => this.#snapshot.entryWithUid(uid)?.object ?? []);
  }
}

/** The kinds that controllers are deployed as. */
export function isDeployed(object: KubeObject): boolean {
  return isKind(object, builtin.deployment, builtin.statefulSet, builtin.daemonSet);
}

/** The API server calls a Service that it names. */
export function callsOut(object: KubeObject): boolean {
  return isExtension(object) || isKind(object, builtin.crd);
}

function keysFor(graph: Graph, object: KubeObject): string[] {
  const isFinalized = hasCleanup(graph, object);
  const mayNeed = isFinalized || isCustom(object) || isDeployed(object) || isBinding(object) || callsOut(object);
  const referents = [
    ...(mayNeed ? referencesOf(graph, object).map(({ to }) => to) : []),
    ...(isBinding(object) ? accountsOf(object) : []),
  ];
  const protections = ['protected', `protected in ${object.metadata.namespace}`, `protected ${groupKindOf(object)}`];
  return [
    ...(isProtected(object) && !isTerminating(object) ? protections : []),
    ...(isFinalized ? [FINALIZED] : []),
    ...(isTerminating(object) ? [`terminating ${object.metadata.namespace}`] : []),
    ...(isDeployed(object) && helmReleaseOf(object) ? [`deployed by ${helmReleaseOf(object)}`] : []),
    ...(isBinding(object) && !hasStockRole(object) ? usersOf(object) : []).map(({ name }) => `grants ${name}`),
    ...namesIn(object).map((hidden) => `names ${object.metadata.namespace} ${hidden}`),
    ...parentsOf(graph, object).map(([key]) => `child ${key}`),
    ...referents.map((ref) => `refers ${nameKey(ref)}`),
    ...(mayNeed ? possibleSecretsOf(object) : []).map(({ hidden }) => `hides ${object.metadata.namespace} ${hidden}`),
  ];
}

/** As fingerprints. */
function namesIn(object: KubeObject): string[] {
  if (isDeployed(object)) return mentionsOf(object);
  const rules = isKind(object, builtin.role, builtin.clusterRole) ? recordsAt(object, 'rules') : [];
  return rules.flatMap((rule) => stringsAt(rule, 'resourceNames')).map(fingerprint);
}
