import { markedParentOf } from '../../graph/children.ts';
import { contentsOf, everything, kindDefinedBy } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { isVoid } from '../../graph/owner-lookup.ts';
import { ownerState } from '../../graph/owners.ts';
import { type Child, Children } from '../../graph/parents.ts';
import { STORAGES } from '../../graph/storages.ts';
import { isContainer, isCustom } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { getOrCreate, groupBy, indexBy, reachableFrom } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { splitKind } from '../../snapshot/kinds.ts';

/** An object that the deletion destroys. */
export interface Member {
  object: KubeObject;
  /** `content` goes with a namespace or a CRD whatever owns it. A `volume`, or a snapshot's content, is removed by its storage driver. */
  role: 'target' | 'content' | 'child' | 'volume';
  /** The members whose removal takes this one with it, other than its containers. */
  parents: Member[];
  /** Its namespace and its CRD, where those are members. */
  containers: Member[];
}

export interface Scope {
  /** By UID. */
  members: Map<string, Member>;
  /** Those of the members. */
  objects: KubeObject[];
  /** The UIDs of the members, and of their forebears that are gone already. */
  going: Set<string>;
  /** Dependents that another owner keeps alive, or that an owner's `orphan` finalizer does. */
  spared: KubeObject[];
  /** The UIDs of the targets whose dependents the user has asked to keep. */
  orphaning?: ReadonlySet<string>;
  /** Kinds that could not be read, and may hold more of what goes with `holder`. */
  unread: { holder: KubeObject; resources: Resource[] }[];
}

export interface Memory extends Pick<Scope, 'orphaning'> {
  /** Objects as earlier attempts saw them, which keeps a family together after its middle generation has gone. */
  remembered?: readonly KubeObject[];
  /** The same, for each attempt. */
  runs?: readonly (readonly KubeObject[])[];
  /** By owner, the dependents that those attempts detached in order to delete them, and not to keep them. All UIDs. */
  orphaned?: ReadonlyMap<string, readonly string[]>;
  /** Volumes are to be retained, and so do not go with their claims. */
  retainVolumes?: boolean;
}

/** All that goes when the targets do. A target may be gone already. Children are looked for in `among`. */
export function scopeOf(
  graph: Graph,
  targets: readonly KubeObject[],
  memory: Memory = {},
  among: readonly KubeObject[] = everything(graph).objects,
): Scope {
  return new ScopeBuilder(graph, memory, among).from(targets);
}

export function ancestorsOf(members: Member | readonly Member[]): Set<Member> {
  const parentsOf = ({ parents }: Member): Member[] => parents;
  return reachableFrom([members].flat().flatMap(parentsOf), parentsOf);
}

export function childrenByParent(members: Scope['members']): Map<Member, Member[]> {
  return indexBy(members.values(), ({ parents }) => parents);
}

/** Someone has asked for the dependents of the object with this UID to outlive it. */
export function isOrphaning(
  graph: Graph,
  { uid }: { uid: string },
  { orphaning }: Pick<Scope, 'orphaning'> = {},
): boolean {
  if (orphaning?.has(uid)) return true;
  return graph.snapshot.entryWithUid(uid)?.object.metadata.finalizers?.includes('orphan') === true;
}

/** The members among the objects that bear these names. It asks for no read, as every member has been read. */
export function membersNamed(graph: Graph, scope: Scope, refs: readonly Ref[]): KubeObject[] {
  return refs.flatMap((ref) => {
    const uid = graph.snapshot.entry(groupKindOf(ref), ref.namespace, ref.name)?.object.metadata.uid;
    return scope.members.get(uid ?? '')?.object ?? [];
  });
}

class ScopeBuilder {
  readonly #graph: Graph;
  readonly #present: Children;
  readonly #past: Children;
  readonly #memory: Memory;
  readonly #pastByNamespace: Map<string | undefined, KubeObject[]>;
  readonly #members = new Map<string, Member>();
  readonly #going = new Map<string, KubeObject>();
  readonly #candidates = new Map<string, { object: KubeObject; parents: Set<string> }>();
  readonly #unread = new Map<string, Scope['unread'][number]>();

  constructor(graph: Graph, memory: Memory, among: readonly KubeObject[]) {
    const { remembered = [] } = memory;
    this.#memory = memory;
    this.#graph = graph;
    this.#present = new Children(graph, among);
    this.#past = new Children(graph, remembered);
    this.#pastByNamespace = groupBy(remembered, ({ metadata }) => metadata.namespace);
  }

  from(targets: readonly KubeObject[]): Scope {
    for (const target of targets) this.#admit(target, 'target');
    // A Map's iterator also visits what is added on the way.
    for (const [uid, object] of this.#going) {
      const member = this.#members.get(uid);
      if (member && isContainer(object)) this.#empty(member);
      this.#noteUnread(object);
      for (const child of this.#childrenOf(object)) this.#consider(child, uid);
    }

    const spared: KubeObject[] = [];
    for (const [uid, { object, parents }] of this.#candidates) {
      const member = this.#members.get(uid);
      if (member)
        member.parents = [...parents].flatMap((parent) => (parent !== uid && this.#members.get(parent)) || []);
      else if (!this.#going.has(uid)) spared.push(object);
    }
    const members = this.#members;
    const objects = [...members.values()].map(({ object }) => object);
    const going = new Set(this.#going.keys());
    return { members, objects, going, spared, orphaning: this.#memory.orphaning, unread: [...this.#unread.values()] };
  }

  #live({ metadata }: KubeObject): KubeObject | undefined {
    return this.#graph.snapshot.entryWithUid(metadata.uid)?.object;
  }

  #admit(known: KubeObject, role: Member['role']): Member | undefined {
    const { uid } = known.metadata;
    const object = this.#live(known);
    this.#going.set(uid, object ?? known);
    if (object) return getOrCreate(this.#members, uid, () => ({ object, role, parents: [], containers: [] }));
    if (this.#graph.find(refOf(known), { insist: true }).state === 'unknown')
      this.#miss(known, [this.#resourceOf(known)]);
    return undefined;
  }

  #empty(container: Member): void {
    const { object } = container;
    const past = (isKind(object, builtin.namespace) && this.#pastByNamespace.get(object.metadata.name)) || [];
    for (const content of [...contentsOf(this.#graph, object).objects, ...past]) {
      const member = this.#admit(content, 'content');
      if (!member || member.containers.includes(container)) continue;
      member.containers.push(container);
      if (member.role !== 'target') member.role = 'content';
    }
  }

  #childrenOf(parent: KubeObject): Child[] {
    const graph = this.#graph;
    const storage = STORAGES.find(({ claimKind }) => claimKind === groupKindOf(parent));
    if (storage) graph.list(splitKind(storage.kind), { whole: true });
    const { uid } = parent.metadata;
    const live = this.#live(parent);
    const isAskedToOrphan = this.#memory.orphaning?.has(uid);
    const wasDetachedByUs = ({ object }: Child): boolean =>
      (!live || isTerminating(live)) && this.#isOurOrphan(object, uid);
    const past = this.#past.of(parent).filter((child) => !this.#live(child.object) || wasDetachedByUs(child));
    const follows = ({ object, tie }: Child): boolean => {
      // One that the collector only may take is not ours to delete. The impact has it saved.
      if (tie === 'owner') return ownersOf(object).some((it) => it.uid === uid && !isVoid(graph, object, it, parent));
      if (tie === 'volume') return !(this.#memory.retainVolumes && isKind(object, builtin.volume));
      if (tie === 'label' && isAskedToOrphan) return false;
      // Lists are not atomic: a child that names its parent may belong to a successor that appeared in between.
      if (!live) return graph.find(refOf(parent), { after: object }).state !== 'unknown';
      return tie === 'implied' || !isOrphaning(graph, live.metadata);
    };
    return [...this.#present.of(parent).filter(follows), ...(isAskedToOrphan ? [] : past)];
  }

  #isOurOrphan({ metadata }: KubeObject, owner: string): boolean {
    return this.#memory.orphaned?.get(owner)?.includes(metadata.uid) === true;
  }

  #consider({ object: known, tie }: Child, parent: string): void {
    const { uid } = known.metadata;
    const object = this.#live(known);
    if (object) getOrCreate(this.#candidates, uid, () => ({ object, parents: new Set() })).parents.add(parent);
    if (this.#going.has(uid) || (object && tie !== 'volume' && this.#hasOtherOwner(object))) return;
    this.#admit(known, tie === 'volume' ? 'volume' : 'child');
  }

  /** An owner that cannot be read, or that the garbage collector cannot resolve, counts as alive. */
  #hasOtherOwner(object: KubeObject): boolean {
    // No label keeps a dependent from the garbage collector.
    const parent = ownersOf(object).length === 0 ? markedParentOf(object)?.uid : undefined;
    if (parent && !this.#going.has(parent) && this.#graph.snapshot.entryWithUid(parent)) return true;
    return ownersOf(object).some((reference) => {
      const going = this.#going.get(reference.uid);
      if (going && !isVoid(this.#graph, object, reference, going))
        return isOrphaning(this.#graph, reference, this.#memory) && !this.#isOurOrphan(object, reference.uid);
      const owner = ownerState(this.#graph, object, reference);
      if (owner.state === 'unknown') this.#miss(object, [this.#resourceOf(this.#graph.kinds.respelled(reference))]);
      return owner.state === 'alive' || owner.state === 'unknown' || owner.state === 'unresolvable';
    });
  }

  /** Content, dependents and declared children could hide in a list that failed. */
  #noteUnread(object: KubeObject): void {
    const graph = this.#graph;
    const kind = groupKindOf(object);
    const failing = (resources: readonly Resource[], namespace?: string): Resource[] =>
      resources.filter((resource) => !graph.list(resource, { namespace }).trust);

    const home = isKind(object, builtin.namespace) ? object.metadata.name : object.metadata.namespace;
    if ((home || isCustom(object)) && !everything(graph, home).trust) {
      const resources = graph.kinds.stored.filter(({ namespaced }) => namespaced || !home);
      this.#miss(object, failing(resources, home), home ?? '');
    }
    const defined = isKind(object, builtin.crd) ? kindDefinedBy(graph, object) : undefined;
    if (defined) this.#miss(object, failing([defined]));
    for (const { parent, child, namespaceLabel } of graph.catalogue.children) {
      const resource = parent === kind && namespaceLabel ? graph.kinds.get(child) : undefined;
      if (resource) this.#miss(object, failing([resource]));
    }
  }

  #miss(holder: KubeObject, resources: Resource[], key = groupKindOf(holder)): void {
    const label = `${key} ${resources.map(({ kind }) => kind)}`;
    if (resources.length > 0 && !this.#unread.has(label)) this.#unread.set(label, { holder, resources });
  }

  #resourceOf(type: { apiVersion: string; kind: string }): Resource {
    return (
      this.#graph.resourceOf(type) ?? { group: '', version: '', kind: type.kind, plural: type.kind, namespaced: true }
    );
  }
}
