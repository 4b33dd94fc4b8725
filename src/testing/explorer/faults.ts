// Which faults a scenario offers, from what its clean runs did. Pure.
import { uniqueBy } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { describeRef } from '../../model/ref.ts';
import type { Mask, Named } from './state.ts';

export const FAULT_KINDS = [
  'refused-write',
  'dependency-deleted',
  'parent-recreated',
  'crash-after',
  'crash-before',
  'lost-reply',
  'stale-read',
  'missed-event',
] as const;

export type FaultKind = (typeof FAULT_KINDS)[number];

/** Something that happens in a run. At `rest`, a step has settled. */
export interface Moment extends Named {
  step: string;
  on: 'write' | 'read' | 'event' | 'rest';
  /** `patch widgets.example.com/status`, or `ADDED secrets`. */
  action: string;
}

/** A moment, under a name by which another run can recognise it. */
export interface Point extends Moment {
  /** The same for each repeat of a call. */
  key: string;
  repeat: number;
  id: string;
}

/** An object of the scenario's own, which a fault may delete. */
export interface FaultTarget {
  /** Its place in the order of creation, which is the same in every run. */
  index: number;
  kind: string;
  name: string;
  role: 'parent' | 'dependency';
  /** The steps in which a fault may take it. */
  steps: string[];
}

export interface Fault {
  id: string;
  kind: FaultKind;
  point: Point;
  target?: FaultTarget;
}

export interface FaultChoice {
  /** Default: all. */
  faults?: readonly FaultKind[];
  /** Where the operator does the same to several objects of a kind, tries the first only. */
  quick?: boolean;
}

const APPLIES_ON: Record<FaultKind, readonly Moment['on'][]> = {
  'refused-write': ['write'],
  'dependency-deleted': ['write', 'read', 'rest'],
  'parent-recreated': ['write', 'rest'],
  'crash-after': ['write'],
  'crash-before': ['write'],
  'lost-reply': ['write', 'read'],
  'stale-read': ['event'],
  'missed-event': ['event'],
};

const TAKES: Partial<Record<FaultKind, FaultTarget['role']>> = {
  'dependency-deleted': 'dependency',
  'parent-recreated': 'parent',
};

export function checkChoice({ faults = [] }: FaultChoice): void {
  const unknown = faults.find((kind) => !FAULT_KINDS.includes(kind));
  if (unknown !== undefined) throw new UsageError(`"${unknown}" is not a fault; choose from ${FAULT_KINDS.join(', ')}`);
}

/** Names the moments of one run, in order. */
export function pointNamer(mask: Mask): (moment: Moment) => Point {
  const repeats = new Map<string, number>();
  return (moment) => {
    const what = moment.on === 'rest' ? 'at rest' : describeRef({ kind: moment.action, ...mask(moment) }).trim();
    const key = `${moment.step}: ${what}`;
    const repeat = (repeats.get(key) ?? 0) + 1;
    repeats.set(key, repeat);
    return { ...moment, key, repeat, id: repeat > 1 ? `${key} #${repeat}` : key };
  };
}

/** In the order of their points, so that the first to fail has the shortest trace. */
export function listFaults(
  clean: { first: Moment[]; second: Moment[]; mask: Mask; targets: FaultTarget[] },
  { faults = FAULT_KINDS, quick }: FaultChoice,
): Fault[] {
  // What only one clean run did, such as a retry after a conflict, is unlikely to happen in a third.
  const repeated = new Set(clean.second.map(pointNamer(clean.mask)).map(({ id }) => id));
  const points = clean.first.map(pointNamer(clean.mask)).filter(({ id }) => repeated.has(id));
  const targets = quick
    ? uniqueBy(clean.targets, ({ role, kind, steps }) => `${role} ${kind} ${steps[0]}`)
    : clean.targets;
  const chosen = quick ? uniqueBy(points, ({ step, action, repeat }) => `${step} ${action} ${repeat}`) : points;
  return chosen.flatMap((point) =>
    FAULT_KINDS.filter((kind) => faults.includes(kind) && APPLIES_ON[kind].includes(point.on)).flatMap((kind) =>
      faultsAt(point, kind, targets),
    ),
  );
}

function faultsAt(point: Point, kind: FaultKind, targets: FaultTarget[]): Fault[] {
  if (!TAKES[kind]) return [{ id: `${kind} @ ${point.id}`, kind, point }];
  return targets
    .filter(({ role, steps }) => role === TAKES[kind] && steps.includes(point.step))
    .map((target) => ({ id: `${kind} ${target.kind} ${target.name} @ ${point.id}`, kind, point, target }));
}
