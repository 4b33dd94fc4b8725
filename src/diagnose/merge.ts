import { weakest } from '../graph/confidence.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { byImportance, traitsOf } from '../model/causes.ts';
import { compareText, groupBy, uniqueBy } from '../model/collections.ts';
import { isTerminating } from '../model/object.ts';
import { describeObject, nameKey, nameKeyOf } from '../model/ref.ts';
import { formatCount } from '../model/wording.ts';
import type { Diagnosis } from './diagnosis.ts';

/** A namespace deletes its Pods before all else. `outer` waits for another cause. `next` has not been deleted yet, and will block when it is. */
const PHASES = ['gate', 'pods', 'blocking', 'outer', 'next', 'not-blocking'] as const;
const MOST_LEAKS = 20;

/** One diagnosis for each cause and culprit, in the order in which they must be cleared. */
export function merge(diagnoses: readonly Diagnosis[]): Diagnosis[] {
  const groups = groupBy(diagnoses, (diagnosis) => (isWholeSet(diagnosis) ? diagnosis : keyOf(diagnosis)));
  return [...groups.values()].map(combine).sort(inClearingOrder);
}

function inClearingOrder(a: Diagnosis, b: Diagnosis): number {
  return (
    PHASES.indexOf(phaseOf(a)) - PHASES.indexOf(phaseOf(b)) ||
    byImportance(a.cause, b.cause) ||
    b.objects.length - a.objects.length ||
    byName(a, b)
  );
}

function phaseOf({ cause, chain, objects: [first], withheld }: Diagnosis): (typeof PHASES)[number] {
  const traits = traitsOf(cause);
  if (traits.stopsWrites) return 'gate';
  if (traits.class === 'fault' || traits.class === 'progress') return 'not-blocking';
  if (withheld) return 'outer';
  if (isKind(first, builtin.pod) && chain.some((waiter) => isKind(waiter, builtin.namespace))) return 'pods';
  return isTerminating(first) ? 'blocking' : 'next';
}

function byName(a: Diagnosis, b: Diagnosis): number {
  const nameOf = ({ objects: [first], finalizer = '' }: Diagnosis): string => `${describeObject(first)} ${finalizer}`;
  return compareText(nameOf(a), nameOf(b));
}

/** These rules judge a whole set at once. */
export function isWholeSet({ cause, chain }: Diagnosis): boolean {
  return chain.length === 0 && traitsOf(cause).class === 'fault';
}

/** Objects share a diagnosis only if they also share its detail and its repairs, so that nothing is claimed or done by association. */
function keyOf(diagnosis: Diagnosis): string {
  const { cause, culprit, finalizer, advice, withheld } = diagnosis;
  const repairs = advice.map(({ repair }) => repair);
  return JSON.stringify([
    cause,
    culprit && nameKey(culprit),
    finalizer,
    detailOf(diagnosis),
    repairs,
    withheld,
    diagnosis.isHunch,
  ]);
}

/** One error, quoted for many objects, differs only in their names and in IDs. */
export function detailOf({ cause, detail = '', objects: [first] }: Diagnosis): string {
  return cause === 'cleanup-failing'
    ? detail.replaceAll(first.metadata.name, '').replace(/[\w-]*\d[\w-]*/g, '')
    : detail;
}

/** The diagnoses that it was made of, each with its own chain. */
export function membersOf(diagnosis: Diagnosis): Diagnosis[] {
  return diagnosis.members ?? [diagnosis];
}

function combine(group: [Diagnosis, ...Diagnosis[]]): Diagnosis {
  if (group.length === 1) return group[0];
  const [first] = group.sort(byName);
  const all = group.flatMap(({ objects }) => objects);
  const [, ...others] = uniqueBy(all, nameKeyOf);
  const confidences = new Set(group.map(({ confidence }) => confidence));
  return {
    ...first,
    objects: [first.objects[0], ...others],
    members: group.flatMap(membersOf),
    advice: first.advice.map((advice, index) => (advice.leaks ? { ...advice, leaks: leaksAt(group, index) } : advice)),
    // The first object was probed, and the rest are less sure only for having borrowed its result.
    confidence: first.cause === 'webhook-blocking' ? first.confidence : weakest(...confidences),
  };
}

function leaksAt(group: readonly Diagnosis[], index: number): string[] {
  const leaks = [...new Set(group.flatMap(({ advice }) => advice[index]?.leaks ?? []))];
  const more = leaks.length - MOST_LEAKS;
  return more > 0 ? [...leaks.slice(0, MOST_LEAKS), `and ${formatCount(more)} more identifiers`] : leaks;
}
