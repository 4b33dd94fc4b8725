import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { Graph } from '../../graph/graph.ts';
import { gitOpsKeeping } from '../../graph/returns/git-ops.ts';
import { detachData } from '../../impact/detach.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { Manifest } from '../../model/object.ts';
import { describeObjects, nameKeyOf, refOf } from '../../model/ref.ts';
import type { Note } from '../../model/report.ts';
import type { Plan, Spared, Step } from '../../model/step.ts';
import { attemptKey, stepKey } from '../keys.ts';
import { removeBlocker } from './blockers.ts';
import { type FinalizerReleases, planReleases } from './finalizers.ts';
import { nudgeControllers, nudgeNamespaces } from './nudges.ts';
import { overdueDeletes } from './overdue-deletes.ts';
import type { Contribution, Situation, Treatment } from './situation.ts';
import { retireNamespace } from './stranded.ts';
import { awaitsNamespaceController, isRecovering, passingAmong } from './wait-policy.ts';

export interface RepairPlan extends Pick<FinalizerReleases, 'unmatched' | 'carried'> {
  /** All that can be foreseen, for the user to agree to. */
  plan: Plan;
  /** The part to carry out before the next diagnosis. */
  next: Move;
  /** What will still be wrong after the whole plan. */
  unsolved: Diagnosis[];
  /** What is left undone if the run ends here. */
  undone: Spared[];
  /** What to know about the steps of `next`, or of the plan. */
  warnings: Note[];
}

export type Move =
  | { type: 'repair'; waves: Step[][]; treats: Map<string, Treatment> }
  | { type: 'nudge'; waves: Step[][] }
  | { type: 'wait'; on: Diagnosis[]; treats: Map<string, Treatment> }
  | { type: 'stop' };

interface Blockers extends Required<Omit<Contribution, 'isPartial'>> {
  removed: Set<Diagnosis>;
  treats: Map<string, Treatment>;
}

/** All that there is to do or to wait for, as one diagnosis shows it. */
interface Agenda {
  blockers: Blockers;
  /** In waves, the deletes that earlier repairs have made possible, and other tidying up. */
  leftovers: Step[][];
  releases: FinalizerReleases;
  /** What keeps the data below all that the plan removes. It comes first, since any repair may let an object go by itself. */
  detach: Step[];
  recovering: Diagnosis[];
  passing: Diagnosis[];
  /** The postponed releases whose turn can be expected to come. */
  later: Step[];
  controllerNudges: Step[];
  namespaceNudges: Step[];
}

/** The least damaging way on: the real blockers, then time for the controllers, and only then the allowed releases. */
export function planRepair(graph: Graph, situation: Situation): RepairPlan {
  const agenda = agendaFor(graph, situation);
  const { blockers, leftovers, releases, detach, recovering, later, controllerNudges, namespaceNudges } = agenda;
  const { ready, postponed, unmatched, carried } = releases;
  const isLastResort = blockers.steps.length > 0 || recovering.length > 0;
  const spared = [...blockers.spared, ...releases.spared];
  const undone = [...spared, ...postponed.map(asSpared)];
  const waves = [
    detach,
    blockers.steps,
    blockers.checks,
    ...leftovers,
    controllerNudges,
    isLastResort ? ready.map(asLastResort) : ready,
  ];
  return {
    plan: { waves: [...waves, namespaceNudges, later], spared: later.length > 0 ? spared : undone },
    next: nextMove(agenda, situation),
    unsolved: unsolvedBy(agenda, situation),
    undone,
    warnings: [...blockers.warnings, ...gitOpsWarnings(graph, blockers.steps)],
    unmatched,
    carried,
  };
}

function agendaFor(graph: Graph, situation: Situation): Agenda {
  const { diagnoses, history } = situation;
  const blockers = planBlockers(graph, situation);
  const releases = planReleases(graph, situation);
  const recovering = diagnoses.filter((diagnosis) => isRecovering(diagnosis, history));
  const passing = passingAmong(situation, releases.postponed);
  const willChange = blockers.steps.length > 0 || releases.ready.length > 0;
  const isNudgeWorthwhile = willChange || history.changes > 0 || passing.some(awaitsNamespaceController);
  const treated = new Map([...history.treated, ...blockers.treats]);
  const later = willChange || recovering.length > 0 || passing.length > 0 ? releases.postponed : [];
  const removals = situation.options.allowDataLoss ? [] : [blockers.steps, releases.ready, later];
  return {
    blockers,
    leftovers: planLeftovers(graph, situation),
    releases,
    detach: uniqueBy(
      removals.flatMap((steps) => detachData(graph, steps)),
      stepKey,
    ),
    recovering,
    passing,
    later,
    controllerNudges: nudgeControllers(graph, diagnoses, treated).filter((step) => !history.nudged.has(uidOf(step))),
    namespaceNudges: isNudgeWorthwhile ? nudgeNamespaces(graph, diagnoses) : [],
  };
}

function unsolvedBy({ blockers, releases, later, recovering, passing }: Agenda, { diagnoses }: Situation): Diagnosis[] {
  const handled = new Set([...blockers.removed, ...recovering, ...passing]);
  const released = new Set(
    [...releases.ready, ...later].map((step) => step.action === 'release' && `${uidOf(step)} ${step.finalizer}`),
  );
  const isReleased = ({ objects, finalizer }: Diagnosis): boolean =>
    objects.every(({ metadata }) => released.has(`${metadata.uid} ${finalizer}`));
  return diagnoses.filter((diagnosis) => !handled.has(diagnosis) && !isReleased(diagnosis));
}

function nextMove(agenda: Agenda, { diagnoses, history }: Situation): Move {
  const { blockers, leftovers, releases, detach, recovering, passing, later } = agenda;
  if (blockers.steps.length > 0)
    return {
      type: 'repair',
      waves: [detach, blockers.steps, blockers.checks],
      treats: blockers.treats,
    };
  if (leftovers.length > 0) return { type: 'repair', waves: [detach, ...leftovers], treats: new Map() };
  if (releases.ready.length > 0 && recovering.length === 0) {
    // Whatever waits for a released object gets its moment to notice. The object itself is owed none.
    const waiters = concerning(diagnoses, releases.ready).flatMap(({ chain }) => chain);
    return { type: 'repair', waves: [detach, releases.ready], treats: treating(waiters, 'indirect') };
  }
  const untried = detach.filter((step) => !history.tried.has(attemptKey(step)));
  if (untried.length > 0) return { type: 'repair', waves: [untried], treats: new Map() };
  const isDue = (nudge: Step): boolean => history.nudged.get(uidOf(nudge)) !== history.changes;
  const nudges = [...agenda.controllerNudges, ...agenda.namespaceNudges.filter(isDue)];
  if (nudges.length > 0) return { type: 'nudge', waves: [nudges] };

  // A deletion that moves by itself is waited for only by a run that has a part in it, or has seen it stuck.
  const hasPart = history.changes > 0 || history.nudged.size > 0 || history.isWaiting || later.length > 0;
  const on = [...recovering, ...(hasPart && !history.isOverdue ? passing : [])];
  const treats = treating(
    later.map(({ object }) => object),
    'indirect',
  );
  return on.length > 0 ? { type: 'wait', on, treats } : { type: 'stop' };
}

function planBlockers(graph: Graph, situation: Situation): Blockers {
  const { diagnoses, history } = situation;
  const all: Blockers = { steps: [], checks: [], spared: [], warnings: [], treats: new Map(), removed: new Set() };
  for (const diagnosis of diagnoses) {
    for (const { repair, ...advice } of diagnosis.advice) {
      if (!repair) continue;
      const part = removeBlocker(graph, diagnosis, { ...advice, repair }, situation);
      const { steps = [], checks = [], spared = [], warnings = [] } = part;
      const untried = steps.filter((step) => !history.tried.has(attemptKey(step)));
      const reason = 'this was done once already, and was undone or did not help';
      all.spared.push(...spared, ...steps.flatMap((step) => (untried.includes(step) ? [] : { ...step, reason })));
      all.warnings.push(...warnings);
      if (untried.length === 0) continue;
      if (!part.isPartial) all.removed.add(diagnosis);
      all.steps.push(...untried);
      all.checks.push(...checks);
      for (const [uid, treatment] of treating(diagnosis.chain, 'indirect'))
        if (!all.treats.has(uid)) all.treats.set(uid, treatment);
      for (const [uid, treatment] of treating(diagnosis.objects, repair.type)) all.treats.set(uid, treatment);
    }
  }
  // Many targets may blame one blocker.
  return {
    removed: all.removed,
    steps: uniqueBy(all.steps, attemptKey),
    checks: uniqueBy(all.checks, attemptKey),
    spared: uniqueBy(all.spared, ({ action, object, reason }) => `${action} ${nameKeyOf(object)} ${reason}`),
    warnings: uniqueBy(all.warnings, (warning) => JSON.stringify(warning)),
    treats: all.treats,
  };
}

function planLeftovers(graph: Graph, situation: Situation): Step[][] {
  const isUntried = (step: Step): boolean => !situation.history.tried.has(attemptKey(step));
  const overdue = overdueDeletes(graph, situation).filter(isUntried);
  if (overdue.length > 0) return [overdue];
  const retirements = situation.targets.flatMap(({ target }) => retireNamespace(graph, target)).filter(isUntried);
  const rest = [...retirements, ...(situation.records.migrations ?? []).filter(isUntried)];
  return rest.length > 0 ? [rest] : [];
}

function treating(objects: readonly Manifest[], treatment: Treatment): Map<string, Treatment> {
  return new Map(objects.map(({ metadata }) => [metadata.uid ?? '', treatment]));
}

function concerning(diagnoses: readonly Diagnosis[], steps: readonly Step[]): Diagnosis[] {
  const uids = new Set(steps.map(uidOf));
  return diagnoses.filter(({ objects }) => objects.some(({ metadata }) => uids.has(metadata.uid)));
}

function asLastResort(release: Step): Step {
  return { ...release, reason: `${release.reason}; only if it is still there once the repair has had time to work` };
}

function asSpared({ object, finalizer, reason }: FinalizerReleases['postponed'][number]): Spared {
  return { action: 'release', object, reason: `${finalizer} is released ${reason}` };
}

/** What is created here is not in the tool's source, or is as that source wants it. */
function gitOpsWarnings(graph: Graph, repairs: readonly Step[]): string[] {
  const changed = repairs.flatMap(({ action, object }) =>
    action === 'create' || action === 'recreate' ? [] : (graph.get(refOf(object)) ?? []),
  );
  return gitOpsKeeping(graph, [...new Set(changed)]).map(({ tool, managed, idleUntil }) =>
    idleUntil
      ? `${tool} manages ${describeObjects(managed)}, and leaves this repair alone only until ${idleUntil}.`
      : `${tool} manages ${describeObjects(managed)}, and may undo this repair. Change its source too, or suspend it.`,
  );
}

function uidOf({ object }: Step): string {
  return object.metadata.uid ?? '';
}
