import { weakest } from '../../graph/confidence.ts';
import type { Graph } from '../../graph/graph.ts';
import { ownerRef, ownerState } from '../../graph/owners.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { formatDuration, SECOND } from '../../model/duration.ts';
import { isTerminating, type KubeObject, type OwnerReference, ownersOf } from '../../model/object.ts';
import { describeObject, describeRef, groupKindOf, refOf } from '../../model/ref.ts';
import type { Confidence } from '../../model/report.ts';
import { counted } from '../../model/wording.ts';
import type { ListRead } from '../../snapshot/reads.ts';
import { keepCommand, kubectl } from '../advice.ts';
import type { Verdict } from '../diagnosis.ts';

/** Objects a second, for the whole cluster, with kube-controller-manager's default limits. */
export const COLLECTOR_RATE = 20;
/** A handful of orphans is what any deletion looks like for a moment, so those are read a second time. */
const FEW = 100;
const MOST_SOUGHT = 10;

type Fault = { dependent: KubeObject; reference: OwnerReference } & (
  | { cause: 'orphan'; trust: Confidence }
  | { cause: 'stale-owner'; successor: KubeObject }
  | { cause: 'invalid-owner'; problem: string; collected: boolean; actual?: KubeObject }
);

/** Orphans, and dependents whose owner is stale or invalid. An unreadable owner is none of these. */
export function ownershipFaults(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  const found: Fault[] = [];
  for (const object of objects) {
    const fault = object.metadata.ownerReferences && !isTerminating(object) && faultOf(graph, object);
    if (fault) found.push(fault);
  }
  const isLive = !graph.isDump;
  const faults =
    isLive && found.length <= FEW
      ? found.filter(({ dependent }) => graph.find(refOf(dependent), { after: dependent }).state !== 'absent')
      : found;
  if (isLive) lookForOwnersElsewhere(graph, faults);
  const backlog = faults.filter(({ cause }) => cause !== 'invalid-owner').length;
  const groups = groupBy(
    faults,
    (fault) => `${fault.cause} ${groupKindOf(fault.dependent)} ${groupKindOf(fault.reference)} ${variantOf(fault)}`,
  );
  return [...groups.values()].map((group) => verdictOn(graph, group, backlog));
}

/** What sets apart the faults of one cause that call for different advice. */
function variantOf(fault: Fault): string | undefined {
  if (fault.cause === 'invalid-owner') return String(fault.collected);
  return fault.cause === 'stale-owner' && isTerminating(fault.successor) ? 'deleted again' : undefined;
}

/** An owner in another namespace looks gone from this one. Once it has been read, its UID shows it for what it is. */
function lookForOwnersElsewhere(graph: Graph, faults: readonly Fault[]): void {
  const missing = faults.filter(({ cause }) => cause !== 'invalid-owner').map(({ reference }) => reference);
  for (const owner of uniqueBy(missing, ({ uid }) => uid).slice(0, MOST_SOUGHT)) {
    const everywhere: ListRead = { op: 'list', kind: groupKindOf(owner), whole: false };
    // To be refused this is no gap, because the garbage collector counts such an owner as gone too.
    if (graph.resourceOf(owner)?.namespaced && !graph.snapshot.answerTo(everywhere))
      graph.ask({ ...everywhere, fieldSelector: `metadata.name=${owner.name}` });
  }
}

function faultOf(graph: Graph, dependent: KubeObject): Fault | undefined {
  let isKept = false;
  let trust: Confidence = 'certain';
  let gone: OwnerReference | undefined;
  let stale: Fault | undefined;
  let invalid: Fault | undefined;
  for (const written of ownersOf(dependent)) {
    const reference = graph.kinds.respelled(written);
    const owner = ownerState(graph, dependent, reference);
    if (owner.state === 'alive' || owner.state === 'unknown') isKept = true;
    else if (owner.state === 'replaced') stale ??= { cause: 'stale-owner', dependent, reference, ...owner };
    else if (owner.state === 'gone') {
      trust = weakest(trust, owner.trust);
      gone ??= reference;
    } else if (owner.state === 'invalid')
      invalid ??= { cause: 'invalid-owner', dependent, reference, collected: true, ...owner };
    // The collector gives up on the object, whatever its other owners are.
    else return { cause: 'invalid-owner', dependent, reference, collected: false, ...owner };
  }
  return isKept ? undefined : (stale ?? invalid ?? (gone && { cause: 'orphan', dependent, reference: gone, trust }));
}

function verdictOn(graph: Graph, [first, ...rest]: [Fault, ...Fault[]], backlog: number): Verdict {
  const { dependent, reference } = first;
  const owner = ownerRef(graph, dependent, reference);
  const objects: Verdict['objects'] = [dependent, ...rest.map((fault) => fault.dependent)];
  const names = (text: string): Verdict['evidence'][number] => ({
    source: 'owner',
    text: `${describeObject(dependent)} names ${describeRef(owner)}${text}`,
    object: owner,
  });
  const drain = formatDuration(Math.ceil(backlog / COLLECTOR_RATE) * SECOND);
  switch (first.cause) {
    case 'orphan':
      return {
        cause: 'orphan',
        confidence: first.trust,
        summarise: (what) =>
          `Every owner of ${what} is gone; the garbage collector needs about ${drain} for its backlog`,
        objects,
        culprit: owner,
        evidence: [
          names(
            first.trust === 'certain'
              ? ', which a later read showed to be gone'
              : ', which is not in the dump; the dump may be partial',
          ),
          {
            source: 'collector',
            text: `a backlog of ${counted(backlog, 'object')} takes about ${drain} at the default ${COLLECTOR_RATE} a second, and any other cascade queues behind it`,
          },
        ],
        advice: [{ summary: 'Delete them now, before a reinstall reuses one.', repair: { type: 'remove-orphans' } }],
      };
    case 'stale-owner':
      return {
        cause: 'stale-owner',
        confidence: 'certain',
        detail: variantOf(first),
        summarise: (what) =>
          `The owner of ${what} was re-created, and the garbage collector will delete what still names the old one`,
        objects,
        culprit: refOf(first.successor),
        evidence: [names(` with UID ${reference.uid}, but that name now has UID ${first.successor.metadata.uid}`)],
        advice: [
          isTerminating(first.successor)
            ? {
                summary: 'The new owner is being deleted too. To keep one of them, detach it.',
                argv: keepCommand(graph, refOf(dependent)),
              }
            : {
                summary: 'Re-attach them to the new owner before the garbage collector gets there.',
                repair: { type: 'adopt' },
              },
        ],
      };
    case 'invalid-owner':
      return {
        cause: 'invalid-owner',
        confidence: 'certain',
        detail: variantOf(first),
        summarise: (what) =>
          `An owner reference of ${what} is invalid, so the garbage collector will ${first.collected ? 'delete' : 'never collect'} what carries it`,
        objects,
        culprit: first.actual ? refOf(first.actual) : owner,
        evidence: [names(`, but ${first.problem}`)],
        advice: [
          {
            summary: 'Correct or remove the reference, and whatever writes it.',
            argv: kubectl(graph, 'edit', refOf(dependent)),
          },
        ],
      };
  }
}
