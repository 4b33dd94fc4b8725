import type { Verdict } from '../../diagnose/diagnosis.ts';
import { toFindings } from '../../diagnose/findings.ts';
import { admissionBlocking } from '../../diagnose/rules/webhook-blocking.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import type { Finding, Gap } from '../../model/report.ts';
import type { Plan, Spared, Step, StepResult } from '../../model/step.ts';
import { merged } from '../../plan/teardown/refusals.ts';
import { saveStep, type Wave } from '../../plan/teardown/steps.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { Inspector } from '../../read/inspector.ts';
import { reportOn } from '../../read/investigate.ts';
import type { Execution, RunOptions } from '../executor.ts';
import { diagnoseStalls } from '../stall.ts';
import type { Survey } from './survey.ts';

export interface Site {
  run(plan: Plan, options?: RunOptions): Promise<Execution>;
  inspect(): Promise<Inspector>;
  survey(request: TeardownRequest): Promise<Survey>;
  isStopped(): boolean;
  connectionArgs: readonly string[];
}

export interface Ending {
  finished: boolean;
  findings: Finding[];
  gaps: Gap[];
  warnings?: string[];
}

/** Rounds that remove only what has appeared since, before whoever makes it is taken to be tireless. */
const MOST_IDLE_ROUNDS = 4;

/**
 * Carries out a teardown in rounds. Each runs the waves up to the next point of no return, and then plans again from
 * the same targets: so newcomers are ordered too, and the end is a reading of the cluster that finds nothing left.
 */
export class TeardownRunner {
  readonly #site: Site;
  readonly #request: TeardownRequest;
  /** Each member as it was first seen, before anything was detached from it. */
  readonly #seen = new Map<string, KubeObject>();
  readonly #spared = new Map<string | undefined, Spared>();
  readonly #saved = new Set<string>();
  readonly #deleted = new Set<string>();
  readonly #orphaned: Set<string>;
  #survey: Survey;

  constructor(site: Site, request: TeardownRequest, agreed: Survey) {
    const { targets, scope } = agreed.result;
    this.#site = site;
    this.#survey = agreed;
    this.#orphaned = new Set(request.orphaned);

    // What would be stranded from now on was not in the plan that was agreed to, and so is never taken in.
    const outside = request.outside === 'abandon' ? 'abandon' : 'refuse';
    this.#request = { ...request, targets, outside, agreed: new Set(scope.members.keys()) };
  }

  get latest(): Survey {
    return this.#survey;
  }

  async lookAgain(): Promise<void> {
    for (const [uid, { object }] of this.#survey.result.scope.members) {
      if (!this.#seen.has(uid)) this.#seen.set(uid, object);
    }
    const remembered = [...(this.#request.remembered ?? []), ...this.#seen.values()];
    this.#survey = await this.#site.survey({ ...this.#request, remembered, orphaned: this.#orphaned });
  }

  /** Runs until nothing is left of the waves that `choose` picks. */
  async finish(choose = (waves: Wave[]): Wave[] => waves): Promise<Ending> {
    for (let idle = 0; ; await this.lookAgain()) {
      const { result, graph, gaps } = this.#survey;
      const findings = toFindings(graph, result.refusals, this.#site.connectionArgs);
      if (findings.length > 0) return { finished: false, findings, gaps };
      const waves = this.#nextRound(choose(result.waves));
      if (waves.length === 0) return { finished: true, findings, gaps };
      if (idle === MOST_IDLE_ROUNDS) return { finished: false, findings: this.#tireless(waves.flat()), gaps };

      for (const entry of result.spared) this.#spared.set(entry.object.metadata.uid, entry);
      const now = new Set(waves.flat().map(({ object }) => object));
      const later = result.waves.flatMap(({ steps }) => steps).filter(({ object }) => !now.has(object));
      const { finished, results } = await this.#site.run({ waves, spared: [...this.#spared.values()] }, { later });
      if (!finished) return this.#explain(results);
      if (!this.#record(results)) idle++;
    }
  }

  /** Journals all that is left, for someone else to delete. */
  async saveAll(reason: string): Promise<boolean> {
    const { graph, result } = this.#survey;
    const steps = [...result.scope.members.values()].map(({ object }) => saveStep(graph, object, reason));
    return (await this.#site.run({ waves: [steps] })).finished;
  }

  /** Says whether the round got anywhere with what was agreed to. */
  #record(results: readonly StepResult[]): boolean {
    let isProgress = false;
    for (const { step, outcome } of results) {
      const uid = step.object.metadata.uid ?? '';
      if (step.action === 'save') this.#saved.add(uid);
      if (step.action === 'save' || outcome.status === 'skipped') continue;
      this.#deleted.add(uid);
      if (step.action === 'delete' && step.propagation === 'Orphan') this.#orphaned.add(uid);
      isProgress ||= Boolean(this.#request.agreed?.has(uid));
    }
    return isProgress;
  }

  #nextRound(waves: readonly Wave[]): Step[][] {
    const round: Step[][] = [];
    for (const wave of waves) {
      if (wave.needsFreshLook && round.some((steps) => steps[0]?.action !== 'save')) break;
      const steps = wave.steps.flatMap((step) => this.#adapt(step));
      if (steps.length > 0) round.push(steps);
      if (steps.some((step) => step.action === 'delete' && step.linger)) break;
    }
    return round;
  }

  /** A terminating namespace takes no new objects, and keeps its own for a few seconds: time to journal a latecomer. */
  #adapt(step: Step): Step[] {
    if (step.action === 'save') return this.#saved.has(step.object.metadata.uid) ? [] : [step];
    if (step.action !== 'delete' || !isKind(step.object, builtin.namespace)) return [step];
    if (!isTerminating(step.object)) return [{ ...step, linger: true }];
    const { resource, object } = step;
    return [
      this.#deleted.has(object.metadata.uid) ? { action: 'wait', resource, object, until: { type: 'gone' } } : step,
    ];
  }

  async #explain(results: readonly StepResult[]): Promise<Ending> {
    const { inspect, connectionArgs, isStopped } = this.#site;
    if (isStopped()) return { finished: false, findings: [], gaps: [] };
    const { findings, gaps } = await diagnoseStalls(results, inspect, { connectionArgs });
    const refused = results.flatMap(({ step, outcome }) =>
      step.action === 'delete' && outcome.status === 'failed' && outcome.why === 'refused' ? [step.object] : [],
    );
    if (refused.length === 0) return { finished: false, findings, gaps };
    const denials = await (await inspect()).ask((graph) =>
      merged(refused.flatMap((object) => admissionBlocking({ graph, object }) ?? [])),
    );
    return { finished: false, findings: [...reportOn(denials, { connectionArgs }).findings, ...findings], gaps };
  }

  #tireless(steps: readonly Step[]): Finding[] {
    const [first, ...others] = steps.flatMap((step) => (step.action === 'delete' ? [step.object] : []));
    if (!first) return [];
    const managers = new Set(first.metadata.managedFields?.map(({ manager }) => manager));
    const verdict: Verdict = {
      cause: 'dependents-recreated',
      confidence: 'likely',
      summarise: (what) => `Objects appear as fast as they are deleted, most lately ${what}`,
      objects: [first, ...others],
      evidence: [...managers].map((manager) => ({ source: 'managed-fields', text: `written by "${manager}"` })),
      advice: [{ summary: 'Stop whatever makes them, then run this again. Their controller is still in place.' }],
    };
    return toFindings(this.#survey.graph, merged([verdict]));
  }
}
