import { type Effect, toImpact } from '../impact/effects.ts';
import { isProblem } from '../model/causes.ts';
import { uniqueBy } from '../model/collections.ts';
import { UnmoorError } from '../model/errors.ts';
import type { Draft, Gap, Report, StepReport } from '../model/report.ts';
import { publish } from '../report/publish.ts';
import type { Remarks } from './agreement.ts';

/**
 * `done`: the end state was read back. `unverified`: nothing failed, but the gaps hide a part of that state.
 * `planned`: the report has steps for which consent was withheld.
 */
export type ChangeOutcome = 'done' | 'unverified' | 'failed' | 'planned';

/** Gives a report a form of the command's own. It is not told an outcome while the report is a plan to agree to. */
export type ReportEditor = (report: Draft, outcome?: ChangeOutcome) => Draft;

/** What was run, and how that ended. */
interface Ending extends Remarks {
  steps: StepReport[];
  run: string | undefined;
  stopped: Error | undefined;
  finished: boolean;
  verified: boolean;
}

/** Gathers one report from any number of plans. */
export class ChangeReport {
  edit: ReportEditor = (report) => report;
  /** What the gate could not read. */
  readonly gaps: Gap[] = [];
  spared: StepReport[] = [];
  /** The proposal that was refused, or not agreed to. */
  unmade: { outcome: 'failed' | 'planned'; draft: Draft } | undefined;
  readonly #effects = new Map<string, Effect>();
  readonly #cluster: Report['cluster'];
  readonly #connectionArgs: readonly string[] | undefined;

  constructor(cluster: Report['cluster'], connectionArgs?: readonly string[]) {
    this.#cluster = cluster;
    this.#connectionArgs = connectionArgs;
  }

  /** Several plans may have the same effect, which counts once. */
  addEffects(effects: readonly Effect[]): void {
    for (const it of effects) {
      const key = `${it.effect} ${it.cause} ${it.objects[0].metadata.uid} ${it.effect === 'deleted' || it.reason}`;
      if (!this.#effects.has(key)) this.#effects.set(key, it);
    }
  }

  /** The UIDs of the objects whose removal it has effects of. */
  get causes(): Set<string> {
    return new Set([...this.#effects.values()].map(({ cause }) => cause));
  }

  dropEffectsOf(uids: ReadonlySet<string>): void {
    for (const [key, { cause }] of this.#effects) if (uids.has(cause)) this.#effects.delete(key);
  }

  draft({ findings = [], gaps = [], warnings = [], target }: Remarks, steps: StepReport[], effects: Effect[]): Draft {
    return { findings, gaps: [...gaps, ...this.gaps], target, impact: toImpact(effects), steps, warnings };
  }

  publish(draft: Draft, outcome?: ChangeOutcome): Report {
    const edited = this.edit(draft, outcome);
    const gaps = uniqueBy(edited.gaps, ({ resource, namespace }) => `${resource} ${namespace}`);
    return publish({ ...edited, gaps, cluster: this.#cluster }, this.#connectionArgs);
  }

  conclude({ steps, run, stopped, finished, verified, ...remarks }: Ending): {
    outcome: ChangeOutcome;
    report: Report;
  } {
    const effects = [...this.#effects.values()];
    if (this.unmade) {
      const { outcome, draft } = this.unmade;
      const waves = steps.at(-1)?.wave ?? 0;
      const planned = (draft.steps ?? []).map((step) => ({ ...step, wave: step.wave && step.wave + waves }));
      const impact = [...toImpact(effects), ...(draft.impact ?? [])];
      const warnings = [...(remarks.warnings ?? []), ...(draft.warnings ?? [])];
      return {
        outcome,
        report: this.publish({ ...draft, impact, steps: [...steps, ...planned], warnings, run }, outcome),
      };
    }
    const advice = stopped && !isForProtection(stopped) ? ' Run the command again to finish.' : '';
    const interruption = stopped ? [`Stopped: ${stopped.message}.${advice}`] : [];
    const warnings = [...interruption, ...(remarks.warnings ?? [])];
    const draft = this.draft({ ...remarks, warnings }, [...steps, ...this.spared], effects);
    const isOver = finished && !stopped && !draft.findings.some(isProblem);
    const outcome = isOver ? (verified ? 'done' : 'unverified') : 'failed';
    return { outcome, report: this.publish({ ...draft, run, finished: outcome === 'done' }, outcome) };
  }
}

/** Whether a run was stopped for a protected object, which another run would not help. */
export function isForProtection(stop: Error): boolean {
  return stop instanceof UnmoorError && stop.code === 'would-destroy';
}
