import { builtin, isKind } from '../model/builtins.ts';
import { getOrCreate } from '../model/collections.ts';
import { stringAt } from '../model/fields.ts';
import { type KubeObject, ownersOf } from '../model/object.ts';
import { groupKindOf, type Ref, refTo } from '../model/ref.ts';
import { markedParentOf } from './children.ts';
import type { Graph } from './graph.ts';
import { mayGoWith } from './owner-lookup.ts';
import { STORAGES } from './storages.ts';

/** Who takes a child away once its parent is gone: the garbage collector, the parent's cleanup, one of Kubernetes' controllers, or a storage driver. */
export type Tie = 'owner' | 'label' | 'implied' | 'volume';

export interface Child {
  object: KubeObject;
  tie: Tie;
}

/** Finds, among a set of objects, those that go when a given one does. */
export class Children {
  readonly #graph: Graph;
  readonly #byParent = new Map<string, Child[]>();

  constructor(graph: Graph, objects: readonly KubeObject[]) {
    this.#graph = graph;
    for (const object of objects) {
      for (const [parent, tie] of parentsOf(graph, object)) {
        getOrCreate(this.#byParent, parent, () => []).push({ object, tie });
      }
    }
  }

  of(parent: KubeObject): Child[] {
    return childrenAmong(this.#graph, parent, (key) => this.#byParent.get(key) ?? []);
  }
}

/** `indexed` gives the objects for which `parentsOf` has this key. */
export function childrenAmong(graph: Graph, parent: KubeObject, indexed: (key: string) => Child[]): Child[] {
  const isTied = ({ object, tie }: Child): boolean =>
    tie === 'owner'
      ? mayGoWith(graph, object, parent)
      : tie !== 'implied' || !isKind(object, builtin.secret) || isTokenOf(graph, parent, object);
  return keysOf(graph, parent).flatMap(indexed).filter(isTied);
}

/** Metadata does not show a Secret's type, and anyone can copy its annotations. The server selects by type. */
function isTokenOf(graph: Graph, account: KubeObject, { metadata }: KubeObject): boolean {
  const { namespace, name, annotations } = metadata;
  if ((annotations?.['kubernetes.io/service-account.uid'] || account.metadata.uid) !== account.metadata.uid)
    return false;
  const fieldSelector = 'type=kubernetes.io/service-account-token';
  return (
    graph.ask({ op: 'list', kind: 'Secret', namespace, whole: false, fieldSelector })?.names?.includes(name) === true
  );
}

/** What children call this parent. A name counts only until another object takes it: they are then that one's. */
function keysOf(graph: Graph, parent: KubeObject): string[] {
  const { namespace, name, uid } = parent.metadata;
  const kind = groupKindOf(parent);
  const bearer = graph.snapshot.entry(kind, namespace, name)?.object.metadata.uid ?? uid;
  return bearer === uid ? [uid, addressOf(kind, namespace, name)] : [uid];
}

export function parentsOf(graph: Graph, object: KubeObject): [key: string, tie: Tie][] {
  const { namespace, labels } = object.metadata;
  const kind = groupKindOf(object);
  const parents = ownersOf(object).map(({ uid }): [string, Tie] => [uid, 'owner']);

  const marked = markedParentOf(object);
  if (marked?.uid && !marked.isOwnable) parents.push([marked.uid, 'label']);
  for (const { parent, child, nameLabel, namespaceLabel } of graph.catalogue.children) {
    const parentName = child === kind ? labels?.[nameLabel] : undefined;
    if (!parentName) continue;
    const home = namespaceLabel ? labels?.[namespaceLabel] : namespace;
    const isNamespaced = graph.kinds.get(parent)?.namespaced !== false;
    parents.push([addressOf(parent, isNamespaced ? home : undefined, parentName), 'label']);
  }

  const implied = impliedParentRefOf(object);
  if (implied) parents.push([addressOf(implied.kind, namespace, implied.name), 'implied']);

  const claim = reclaimedWith(graph, object);
  if (claim) parents.push([claim, 'volume']);
  return parents;
}

/** Kubernetes itself removes a Service's Endpoints and a ServiceAccount's tokens, with no owner reference. */
export function impliedParentRefOf(object: KubeObject): Ref | undefined {
  const { namespace, name, annotations } = object.metadata;
  const kind = groupKindOf(object);
  if (kind === 'Endpoints') return refTo(builtin.service, name, namespace);
  const account = kind === 'Secret' && annotations?.['kubernetes.io/service-account.name'];
  return account ? refTo(builtin.serviceAccount, account, namespace) : undefined;
}

/** The UID of the claim or snapshot whose deletion makes the storage driver delete this volume or content. */
function reclaimedWith(graph: Graph, store: KubeObject): string | undefined {
  const storage = STORAGES.find(({ kind }) => kind === groupKindOf(store));
  const found = storage && graph.snapshot.entryWithUid(store.metadata.uid)?.object;
  if (!storage || stringAt(found, storage.policy) !== 'Delete') return undefined;
  const [uid, name = '', namespace] = ['uid', 'name', 'namespace'].map((key) =>
    stringAt(found, `${storage.claimRef}.${key}`),
  );
  if (uid || !name || !isKind(store, builtin.volume)) return uid;
  const claim = graph.find(refTo(builtin.claim, name, namespace));
  return claim.state === 'present' ? claim.object.metadata.uid : undefined;
}

function addressOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind} ${namespace ?? ''} ${name}`;
}
