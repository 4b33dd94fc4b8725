import type { Verdict } from '../../diagnose/diagnosis.ts';
import { toFindings } from '../../diagnose/findings.ts';
import { admissionBlocking } from '../../diagnose/rules/webhook-blocking.ts';
import { located } from '../../graph/locate.ts';
import { lineOf, type Removal } from '../../impact/cascade.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';
import type { Finding, Note } from '../../model/report.ts';
import type { Spared, Step, StepResult } from '../../model/step.ts';
import { merged } from '../../plan/teardown/refusals.ts';
import type { TeardownWave } from '../../plan/teardown/steps.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { Change, Conclusion } from '../change.ts';
import { diagnoseStalls, findingsOf } from '../findings.ts';
import { awaitEnd, awaitPruned } from './pruned.ts';
import { explainReturns, returnsOf } from './returns.ts';
import { nextRound, type Round, type Survey } from './survey.ts';

/** Rounds that remove only what has appeared since, before whoever makes it is taken to be tireless. */
const MOST_IDLE_ROUNDS = 4;

/**
 * Carries out a teardown in rounds. Each runs the waves up to the next point of no return or the first wait, and then
 * plans again from the same targets: so newcomers are ordered too, and the end is a reading that finds nothing left.
 */
export class TeardownRunner {
  readonly #change: Change;
  readonly #spared = new Map<string | undefined, Spared>();
  readonly #deleted = new Set<string>();
  /** The UIDs of the members of every round so far. */
  readonly #met = new Set<string>();
  readonly #orphaned: Map<string, readonly string[]>;
  /** By UID, what is to be pruned and has not been waited for. */
  readonly #pruned = new Map<string, Removal>();
  readonly #warnings: Note[] = [];
  #round: Round;

  constructor(change: Change, agreed: Round) {
    this.#change = change;
    this.#round = agreed;
    this.#orphaned = new Map(agreed.request.orphaned);
  }

  get latest(): Survey {
    return this.#round.survey;
  }

  /** False: what is left was refused, or not agreed to. */
  async lookAgain(news?: Pick<TeardownRequest, 'records'>): Promise<boolean> {
    const last = { ...this.#round, request: { ...this.#round.request, ...news, orphaned: this.#orphaned } };
    const round = await this.#change.agree(() => nextRound(this.#change, last));
    if (round) this.#round = round;
    return round !== undefined;
  }

  /** Runs until nothing is left of the waves that `choose` picks. */
  async finish(choose = (waves: TeardownWave[]): TeardownWave[] => waves): Promise<Conclusion | undefined> {
    for (let idle = 0; ; ) {
      const { result, graph, gaps } = this.latest;
      const waves = this.#nextRound(choose(result.waves));
      if (waves.length === 0) {
        const ending = await awaitEnd(
          this.#change,
          result.lingering.flatMap((object) => located(graph, object)),
        );
        return { ...ending, gaps: [...gaps, ...(ending.gaps ?? [])] };
      }
      // What is left goes by itself, and may be written to until it does.
      const isLast = waves.flat().every(({ action }) => action === 'save');
      if (!isLast && idle === MOST_IDLE_ROUNDS)
        return { finished: false, findings: await this.#tireless(waves.flat()), gaps };

      for (const removal of result.pruned) this.#pruned.set(removal.object.metadata.uid, removal);
      for (const entry of result.spared) this.#spared.set(entry.object.metadata.uid, entry);
      const now = new Set(waves.flat().map(({ object }) => object));
      const later = result.waves.flatMap(({ steps }) => steps).filter(({ object }) => !now.has(object));
      const plan = { waves, spared: [...this.#spared.values()] };
      // A delete has no precondition on what goes with its object, so only a new reading can tell.
      const { finished, results } = await this.#change.run(plan, { later, whenStale: async () => 'end' });
      if (!finished && !this.#mayRelease(results)) return this.#explain(results);
      if (isLast) return { finished, gaps };
      if (!this.#record(results)) idle++;
      const mustWait = finished && (later.length > 0 || this.#round.request.wait !== false);
      const stall = mustWait ? await this.#awaitPruned() : undefined;
      if (stall) return stall;
      if (!(await this.lookAgain())) return undefined;
      if (!finished && this.latest.result.releases.ready.length === 0) return this.#explain(results);
    }
  }

  /** Adds what holds at the end. */
  async conclude(ending: Conclusion | undefined, notes: readonly string[] = []): Promise<Conclusion | undefined> {
    if (!ending) return undefined;
    const { findings, warnings } = await explainReturns(this.#change, successors(this.latest));
    return {
      ...ending,
      findings: [...(ending.findings ?? []), ...findings],
      warnings: [...(ending.warnings ?? []), ...this.#warnings, ...warnings, ...this.#round.notes, ...notes],
    };
  }

  /** For the GitOps objects that have been deleted, since a later wave may remove what those cleanups need. */
  async #awaitPruned(): Promise<Conclusion | undefined> {
    const isDeleted = ({ object }: Removal): boolean => this.#deleted.has(object.metadata.uid);
    const due = [...this.#pruned.values()].filter((removal) => lineOf(removal).some(isDeleted));
    for (const { object } of due) this.#pruned.delete(object.metadata.uid);
    const { warnings = [], ...ending } = await awaitPruned(this.#change, due);
    this.#warnings.push(...warnings);
    return ending.finished ? undefined : ending;
  }

  /** What a wait ran out on may have become stuck since the plan was made. */
  #mayRelease(results: readonly StepResult[]): boolean {
    const onlyStalled = results.every(({ outcome }) => outcome.status !== 'failed' || outcome.why === 'stalled');
    return this.#round.request.releaseIfGone === true && onlyStalled && !this.#change.stopped;
  }

  /** Says whether the round got anywhere with what was agreed to. */
  #record(results: readonly StepResult[]): boolean {
    const members = [...this.latest.result.scope.members.keys()];
    // Newcomers may need several rounds, and are no sign of a producer unless more keep coming.
    const hasGrown = members.some((uid) => !this.#met.has(uid));
    for (const uid of members) this.#met.add(uid);
    let isProgress = false;
    for (const { step, outcome } of results) {
      const uid = step.object.metadata.uid ?? '';
      if (step.action === 'save' || outcome.status === 'skipped') continue;
      this.#deleted.add(uid);
      if (step.action === 'delete' && step.orphans) this.#orphaned.set(uid, step.orphans);
      isProgress ||= !hasGrown || (this.#round.request.agreed?.has(uid) ?? true);
    }
    return isProgress;
  }

  #nextRound(waves: readonly TeardownWave[]): Step[][] {
    const round: Step[][] = [];
    for (const wave of waves) {
      if (wave.needsFreshLook && round.some((steps) => steps[0]?.action !== 'save')) break;
      const steps = wave.steps.flatMap((step) => this.#adapt(step));
      if (steps.length > 0) round.push(steps);
      if (steps.some((step) => step.action === 'delete' && step.linger)) break;
    }
    return round;
  }

  /** A terminating namespace takes no new objects, and keeps its own for a few seconds: time to journal a newcomer. */
  #adapt(step: Step): Step[] {
    if (step.action === 'save') return this.#change.isSaved(step) ? [] : [step];
    if (step.action !== 'delete' || !isKind(step.object, builtin.namespace)) return [step];
    if (!isTerminating(step.object)) return [{ ...step, linger: true }];
    const { resource, object } = step;
    return [
      this.#deleted.has(object.metadata.uid) ? { action: 'wait', resource, object, until: { type: 'gone' } } : step,
    ];
  }

  async #explain(results: readonly StepResult[]): Promise<Conclusion> {
    const change = this.#change;
    if (change.stopped) return { finished: false };
    const { findings, gaps } = await diagnoseStalls(results, change);
    const refused = results.flatMap(({ step, outcome }) =>
      step.action === 'delete' && outcome.status === 'failed' && outcome.why === 'refused' ? [step.object] : [],
    );
    if (refused.length === 0) return { finished: false, findings, gaps };
    const denials = await change.ask((graph) =>
      merged(refused.flatMap((object) => admissionBlocking({ graph, object }) ?? [])),
    );
    return { finished: false, findings: [...(await findingsOf(denials.inspector, denials.result)), ...findings], gaps };
  }

  async #tireless(steps: readonly Step[]): Promise<Finding[]> {
    const [first, ...others] = steps.flatMap((step) => (step.action === 'delete' ? [step.object] : []));
    if (!first) return [];
    const managers = new Set(first.metadata.managedFields?.map(({ manager }) => manager));
    const [producer] = (await this.#change.ask((graph) => returnsOf(graph, [first]))).result;
    const verdict: Verdict = {
      cause: 'dependents-recreated',
      confidence: 'likely',
      summarise: (what) => `Objects appear as fast as they are deleted, most lately ${what}`,
      objects: [first, ...others],
      culprit: producer?.culprit,
      evidence: [
        ...(producer?.evidence ?? []),
        ...[...managers].map((manager) => ({ source: 'managed-fields' as const, text: `written by "${manager}"` })),
      ],
      advice: [
        ...(producer?.advice ?? []),
        { summary: 'Stop whatever makes them, then run this again. Their controller is still in place.' },
      ],
    };
    return toFindings(this.latest.graph, merged([verdict]));
  }
}

/** Objects that have taken the name of a target during the run. They were never in the plan. */
function successors({ graph, result }: Survey): KubeObject[] {
  const bearers = result.targets.flatMap((target) => {
    const { namespace, name } = target.metadata;
    const bearer = graph.snapshot.entry(groupKindOf(target), namespace, name)?.object;
    return bearer && !result.scope.members.has(bearer.metadata.uid) ? [bearer] : [];
  });
  return [...new Set(bearers)];
}
