import type { Graph } from '../../graph/graph.ts';
import { ownerRef, ownerState } from '../../graph/owners.ts';
import { surroundingsOf } from '../../graph/surroundings.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import { servedUid } from '../../model/part.ts';
import { describeRef, groupKindOf, nameKey, nameKeyOf, type Ref } from '../../model/ref.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import { kindKey } from '../../snapshot/kinds.ts';

/** What the user asked to delete. */
export type SelectedTargets =
  | { type: 'named'; refs: Ref[] }
  | { type: 'matching'; resources: Resource[]; namespace?: string; matches(object: KubeObject): boolean };

export interface Found {
  /** Those that exist, and stand-ins for those that are gone, by which their leftovers are found. */
  targets: KubeObject[];
  absent: Ref[];
  /** What could not be read, in words. */
  unread: { what: string; resource?: Resource }[];
}

/** `remembered` holds the objects that earlier runs set out to delete. */
export function findTargets(graph: Graph, selection: SelectedTargets, remembered: readonly KubeObject[]): Found {
  const found =
    selection.type === 'matching'
      ? findMatching(graph, selection, remembered)
      : findNamed(graph, selection.refs, remembered);
  return { ...found, targets: withoutPartsOfOthers(found.targets) };
}

/** A part goes with its whole, and is saved in it. Saved apart as well, it would be restored twice. */
function withoutPartsOfOthers(targets: readonly KubeObject[]): KubeObject[] {
  const uids = new Set(targets.map(uidOf));
  const namespaces = new Set(
    targets.filter((it) => isKind(it, builtin.namespace)).map(({ metadata }) => metadata.name),
  );
  return targets.filter(
    ({ metadata: { uid, namespace = '' } }) =>
      servedUid(uid) === uid || !(uids.has(servedUid(uid)) || namespaces.has(namespace)),
  );
}

function findNamed(graph: Graph, refs: readonly Ref[], remembered: readonly KubeObject[]): Found {
  const looks = refs.map((ref) => ({ ref, found: graph.find(ref, { insist: true }) }));
  const absent = looks.filter(({ found }) => found.state === 'absent').map(({ ref }) => ref);
  const present = looks.flatMap(({ found }) => (found.state === 'present' ? [found.object] : []));
  return {
    targets: [...present, ...departed(graph, absent, remembered)],
    absent,
    unread: looks
      .filter(({ found }) => found.state === 'unknown')
      .map(({ ref }) => ({ what: describeRef(ref), resource: graph.resourceOf(ref) })),
  };
}

function findMatching(
  graph: Graph,
  selection: SelectedTargets & { type: 'matching' },
  remembered: readonly KubeObject[],
): Found {
  const found: Found = { targets: [], absent: [], unread: [] };
  for (const resource of selection.resources) {
    const namespace = resource.namespaced ? selection.namespace : undefined;
    const { objects, trust } = graph.list(resource, { namespace });
    const gone = remembered.filter(
      (object) =>
        groupKindOf(object) === kindKey(resource) &&
        (namespace === undefined || object.metadata.namespace === namespace) &&
        !graph.snapshot.entryWithUid(object.metadata.uid),
    );
    found.targets = found.targets.concat([...objects, ...gone].filter(selection.matches));
    if (!trust) found.unread.push({ what: resourceName(resource), resource });
  }
  return found;
}

/** An object that is gone lives on in the journal, in its dependents' references, and by name in its children's labels. */
function departed(graph: Graph, absent: readonly Ref[], remembered: readonly KubeObject[]): KubeObject[] {
  if (absent.length === 0) return [];
  const wanted = groupBy(absent, nameKey);
  const owners = surroundingsOf(graph, absent.map(standIn)).objects.flatMap((dependent) =>
    ownersOf(dependent).flatMap((reference) => {
      const ref = ownerRef(graph, dependent, reference);
      return wanted.has(nameKey(ref)) && ownerState(graph, dependent, reference).state === 'gone' ? [ref] : [];
    }),
  );
  return [...remembered.filter((object) => wanted.has(nameKeyOf(object))), ...[...owners, ...absent].map(standIn)];
}

function standIn(ref: Ref): KubeObject {
  const { apiVersion = '', kind, namespace, name, uid = nameKey(ref) } = ref;
  return { apiVersion, kind, metadata: { namespace, name, uid } };
}
