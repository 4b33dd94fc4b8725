import { groupBy, uniqueBy } from '../model/collections.ts';
import { type GetRead, keyOf, type ListRead, type Read } from '../snapshot/reads.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

/** Up to here, single requests cost less than a list of unknown length. */
const FEW = 24;

/** A look at a namespace lists every kind, so these add up much sooner. */
const FEW_NAMESPACES = 8;

/** Replaces many reads of one kind by the narrowest lists that answer them and have not been refused. */
export function batch(wanted: readonly Read[], snapshot: Snapshot): Read[] {
  const reads = uniqueBy(wanted, keyOf);
  const gets = reads.filter((read) => read.op === 'get');
  const batched = [...groupBy(gets, ({ kind, whole }) => `${kind} ${whole}`).values()].flatMap((group) =>
    listsFor(group, snapshot),
  );
  // Which Secrets a field selects is recorded by name, and so for one namespace.
  const canWiden = (read: Read): read is ListRead =>
    read.op === 'list' && !(read.kind === 'Secret' && read.fieldSelector);
  const lists = [...groupBy(reads.filter(canWiden), (read) => keyOf({ ...read, namespace: undefined })).values()];
  return [
    ...reads.filter((read) => read.op !== 'get' && !canWiden(read)),
    ...lists.flatMap((group) => widened(group, snapshot)),
    ...batched,
  ];
}

/** Once only: what is still asked for after the list of the whole cluster, that list did not answer. */
function widened(lists: [ListRead, ...ListRead[]], snapshot: Snapshot): Read[] {
  const everywhere = { ...lists[0], namespace: undefined };
  return lists.length > FEW_NAMESPACES && !snapshot.answerTo(everywhere) ? [everywhere] : lists;
}

function listsFor(gets: [GetRead, ...GetRead[]], snapshot: Snapshot): Read[] {
  if (gets.length <= FEW) return gets;
  const [{ kind, whole }] = gets;
  const listIn = (namespace?: string): ListRead | undefined => {
    const read: ListRead = { op: 'list', kind, namespace, whole };
    return snapshot.answerTo(read)?.failure ? undefined : read;
  };
  const byNamespace = groupBy(gets, ({ namespace }) => namespace);
  const everywhere = byNamespace.size > FEW && listIn();
  return everywhere
    ? [everywhere]
    : [...byNamespace].flatMap(([namespace, own]): Read | Read[] => (own.length > 1 && listIn(namespace)) || own);
}
