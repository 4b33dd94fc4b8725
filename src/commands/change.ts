import type { Catalogue } from '../catalogue/catalogue.ts';
import { toFindings } from '../diagnose/findings.ts';
import { paced } from '../execute/context.ts';
import type { ExecutionEvent } from '../execute/events.ts';
import { type ExecutionOptions, Executor } from '../execute/executor.ts';
import { Pacer } from '../execute/pacer.ts';
import type { Graph } from '../graph/graph.ts';
import { type Effect, toImpact } from '../impact/effects.ts';
import { loadCatalogue } from '../input/rules.ts';
import type { Operation } from '../journal/format.ts';
import { type Journal, openJournal } from '../journal/journal.ts';
import type { KubeClient } from '../kube/api.ts';
import { isProblem } from '../model/causes.ts';
import { getOrCreate, uniqueBy } from '../model/collections.ts';
import { MINUTE } from '../model/duration.ts';
import { UnmoorError, UsageError } from '../model/errors.ts';
import type { Draft, Gap, Note, Report, StepReport } from '../model/report.ts';
import { type Execution, type Plan, type Step, type StepResult, stepsOf } from '../model/step.ts';
import { type Allowances, type Assessment, assess, effectsAfter } from '../plan/gate.ts';
import { needsConsent, stepKey } from '../plan/keys.ts';
import { summarizePlan, summarizeSpared } from '../plan/summary.ts';
import { type Inspection, Inspector } from '../read/inspector.ts';
import { noteText, publish } from '../report/publish.ts';
import { Agreement, type Proposal, type Remarks } from './agreement.ts';
import { type ClusterRequest, withClient } from './cluster.ts';
import type { CommandEvent, Host } from './host.ts';

export interface Limits {
  /** Milliseconds allowed for one wave, or for a lost server to come back. Default: five minutes. */
  timeout?: number;
  /** The most requests in flight. Default: 32. */
  concurrency?: number;
  qps?: number;
}

export interface ChangeRequest extends ClusterRequest, Allowances, Limits {
  /** Where XDG_STATE_HOME and HOME are read, to place the journal. */
  env: Record<string, string | undefined>;
  /** From an earlier result whose plan has been agreed to since. */
  agreement?: Agreement;
}

export interface ChangeResult {
  report: Report;
  /**
   * `done`: the end state was read back. `unverified`: nothing failed, but the gaps hide a part of that state.
   * `planned`: the report has steps for which consent was withheld.
   */
  outcome: 'done' | 'unverified' | 'failed' | 'planned';
  /** All that the report shows as planned. */
  agreement: Agreement;
}

/** What is true once the work is over. A finding that is a problem makes it a failure. */
export interface Conclusion extends Remarks {
  /** Whether the user got what they asked for. Default: whether every plan that was run finished. */
  finished?: boolean;
  /** False when a part of the end state could not be read. */
  verified?: boolean;
}

/** Gives a report a form of the command's own. It is not told an outcome while the report is a plan to agree to. */
export type ReportEditor = (report: Draft, outcome?: ChangeResult['outcome']) => Draft;

/** Runs a command that writes. When `agree` gives nothing, `work` returns at once, with nothing. */
export async function changing(
  command: string,
  request: ChangeRequest,
  host: Host,
  work: (change: Change) => Promise<Conclusion | undefined>,
): Promise<ChangeResult> {
  checkLimits(request);
  const catalogue = await loadCatalogue(request.rules ?? [], request.stdin);
  const journal = openJournal(request.env);
  return withClient(request, { connections: request.concurrency }, async (client) => {
    const { server, context } = client.destination;
    host.onEvent?.({ type: 'connected', server, context });
    return new Change({ command, request, host, client, journal, catalogue }).conduct(work);
  });
}

function checkLimits({ timeout = 0, concurrency = 1, qps = 1 }: Limits): void {
  if (!(timeout >= 0 && Number.isInteger(concurrency) && concurrency > 0 && qps > 0))
    throw new UsageError('timeout is 0 or more, concurrency is a whole number from 1, and qps is above 0');
}

interface Setting {
  command: string;
  request: ChangeRequest;
  host: Host;
  client: KubeClient;
  journal: Journal;
  catalogue: Catalogue;
}

/** A proposal that has passed the gate and has consent, and what has been done of it. */
interface Clearance extends Assessment {
  keys: Set<string>;
  made: Step[];
}

/** One command's way from plans to a report. It alone has an executor, and runs only what has passed the gate. */
export class Change {
  readonly journal: Journal;
  readonly catalogue: Catalogue;
  readonly pacer: Pacer;
  readonly timeout: number;
  readonly #setting: Setting;
  readonly #effects = new Map<string, Effect>();
  readonly #gaps: Gap[] = [];
  readonly #saved = new Set<string | undefined>();
  readonly #interrupt = new AbortController();
  #holdsInterrupt = false;
  #client: KubeClient;
  #edit: ReportEditor = (report) => report;
  #agreement: Agreement;
  #clearance: Clearance | undefined;
  #executor: Executor | undefined;
  #spared: StepReport[] = [];
  #finished = true;
  /** The proposal that was refused, or not agreed to. */
  #last: { outcome: 'failed' | 'planned'; report: Draft } | undefined;

  constructor(setting: Setting) {
    const { request, host } = setting;
    this.#setting = setting;
    this.#agreement = request.agreement ?? new Agreement();
    this.#client = setting.client;
    this.journal = setting.journal;
    this.catalogue = setting.catalogue;
    this.timeout = request.timeout ?? 5 * MINUTE;
    const { concurrency = 32, qps } = request;
    const onSlowdown = (limit: number, latency: number): void =>
      this.emit({ type: 'backing-off', concurrency: limit, latency });
    this.pacer = new Pacer({ concurrency, qps, onSlowdown });
    host.signal?.addEventListener('abort', () => this.#passInterrupt(), { once: true });
    this.#passInterrupt();
  }

  get client(): KubeClient {
    return this.#client;
  }

  get signal(): AbortSignal {
    return this.#interrupt.signal;
  }

  /** Why nothing more can be run: an interrupt, a journal that cannot be written, or a server that stayed away. */
  get stopped(): Error | undefined {
    return this.#executor?.stopped;
  }

  /** The name to give to `restore`, once something is in the journal. */
  get runName(): string | undefined {
    return this.#executor?.writer.run;
  }

  emit(event: CommandEvent): void {
    this.#setting.host.onEvent?.(event);
  }

  /** For an error's message. A report's notes need no help. */
  say(note: Note): string {
    return noteText(note, this.#setting.request.connectionArgs);
  }

  /** Makes the command's own requests share the executor's pacer, where they are dry runs as costly as its writes. */
  paceAll(): void {
    this.#client = paced(this.#setting.client, this.pacer, this.signal);
  }

  editReports(edit: ReportEditor): void {
    this.#edit = edit;
  }

  /** An interrupt takes effect only after this work, which would leave something broken if it stopped half-way. */
  async uninterrupted<T>(work: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    this.#holdsInterrupt = true;
    try {
      return await work();
    } finally {
      this.#holdsInterrupt = false;
      this.#passInterrupt();
    }
  }

  /** A reading of the cluster that has seen nothing yet. */
  inspect(client = this.client): Promise<Inspector> {
    const onProgress = (objects: number): void => this.emit({ type: 'reading', objects });
    return Inspector.live(client, { catalogue: this.catalogue, signal: this.signal, onProgress });
  }

  async ask<T>(question: (graph: Graph) => T): Promise<Inspection<T>> {
    return (await this.inspect()).ask(question);
  }

  /**
   * Gives a proposal whose steps may be run: it has passed the gate, has consent, and was made after the last question.
   * `look` is given the proposal that was last agreed to. Undefined: it was refused, or consent was withheld.
   */
  async agree<T extends Proposal>(look: (agreed?: T) => Promise<T>): Promise<T | undefined> {
    const { request, host } = this.#setting;
    this.#clearance = undefined;
    for (;;) {
      const proposal = await look(this.#agreement.proposal as T | undefined);
      const { plan, inspector } = proposal;
      const { result: assessment, graph, gaps } = await inspector.ask((graph) => assess(graph, plan, request));
      this.#gaps.push(...gaps);
      const refusals = [...toFindings(graph, assessment.refusals), ...(proposal.refusals ?? [])];
      if (refusals.length > 0) {
        const findings = [...refusals, ...(proposal.findings ?? [])];
        this.#last = { outcome: 'failed', report: this.#report({ ...proposal, findings }, [], assessment.effects) };
        return undefined;
      }
      const isSaved = ({ action, object }: Step): boolean => action === 'save' && this.#saved.has(object.metadata.uid);
      const precautions = assessment.precautions.map((steps) => steps.filter((step) => !isSaved(step)));
      if (!this.#agreement.covers(proposal, assessment, this.#executor !== undefined)) {
        const steps = summarizePlan({ ...plan, waves: [...precautions, ...plan.waves] });
        const report = this.#report(proposal, steps, assessment.effects);
        const consent = await host.confirm(this.#publish(report));
        this.#agreement = this.#agreement.with(proposal, assessment);
        if (consent === 'withheld') this.#last = { outcome: 'planned', report };
        if (consent === 'withheld') return undefined;
        if (consent === 'given') continue;
      }
      this.#clearance = { ...assessment, precautions, keys: new Set(stepsOf(plan).map(stepKey)), made: [] };
      return proposal;
    }
  }

  /** Runs some steps of the proposal that `agree` last gave. Every call adds to the same report and journal run. */
  async run(plan: Plan, options?: ExecutionOptions): Promise<Execution> {
    if (plan.spared) this.#spared = summarizeSpared(plan.spared);
    const steps = stepsOf(plan);
    if (steps.length === 0) return { results: [], finished: true };
    const clearance = this.#clearance;
    if (!clearance || !steps.filter(needsConsent).every((step) => clearance.keys.has(stepKey(step))))
      throw new Error('a step was about to run without having passed the gate');
    const before = await this.#execute({ waves: clearance.precautions.splice(0) }, clearance);
    return before.finished ? this.#execute(plan, clearance, options) : before;
  }

  /** Leaves a note in the journal of work that takes an object away in order to put it back. */
  async begin(operation: Operation): Promise<void> {
    await this.journal.begin((await this.#start()).writer, operation);
  }

  /** Takes the note back, when the object is known not to have been touched. */
  async abandon(operation: Operation): Promise<void> {
    this.#executor?.writer.spare(operation.object.metadata.uid);
    await this.journal.finish(operation);
  }

  async conduct(work: (change: Change) => Promise<Conclusion | undefined>): Promise<ChangeResult> {
    const conclusion = await work(this)
      .finally(() => this.#executor?.close())
      .catch((error: unknown) => this.#salvage(error));
    const { outcome, report } = this.#conclude(conclusion ?? {});
    return { outcome, report: this.#publish(report, outcome), agreement: this.#agreement };
  }

  #passInterrupt(): void {
    const { signal } = this.#setting.host;
    if (signal?.aborted && !this.#holdsInterrupt) this.#interrupt.abort(signal.reason);
  }

  async #start(): Promise<Executor> {
    const { journal, pacer, timeout, signal } = this;
    const { command, client, host } = this.#setting;
    if (!this.#executor) this.emit({ type: 'changing' });
    const onEvent = (event: ExecutionEvent): void => host.onEvent?.(event);
    this.#executor ??= await Executor.start({ client, journal, command, timeout, pacer, signal, onEvent });
    return this.#executor;
  }

  async #execute(plan: Plan, clearance: Clearance, options?: ExecutionOptions): Promise<Execution> {
    const execution = await (await this.#start()).run(plan, options);
    this.#finished &&= execution.finished;
    const made = execution.results.filter(({ outcome }) => mayHaveHappened(outcome)).map(({ step }) => step);
    if (made.length === 0) return execution;
    for (const { action, object } of made) if (action === 'save') this.#saved.add(object.metadata.uid);
    clearance.made = clearance.made.concat(made);
    for (const effect of effectsAfter(clearance, clearance.made)) {
      getOrCreate(
        this.#effects,
        `${effect.effect} ${effect.cause} ${effect.objects[0].metadata.uid} ${effect.effect === 'deleted' || effect.reason}`,
        () => effect,
      );
    }
    return execution;
  }

  /** Once something has been changed, a failure must not cost the user the record of it. */
  #salvage(error: unknown): Conclusion {
    if (this.signal.aborted) return { finished: false, warnings: this.stopped ? [] : ['Interrupted.'] };
    if (!this.#executor || !(error instanceof UnmoorError)) throw error;
    return { finished: false, warnings: [`Stopped: ${error.message}`] };
  }

  #conclude({
    finished = this.#finished,
    verified = true,
    ...remarks
  }: Conclusion): Pick<ChangeResult, 'outcome'> & { report: Draft } {
    const done = this.#executor?.steps ?? [];
    const { runName: run, stopped } = this;
    if (stopped && !(stopped instanceof UnmoorError)) throw stopped;
    const effects = [...this.#effects.values()];
    if (this.#last) {
      const { outcome, report } = this.#last;
      const waves = done.at(-1)?.wave ?? 0;
      const planned = (report.steps ?? []).map((step) => ({ ...step, wave: step.wave && step.wave + waves }));
      const impact = [...toImpact(effects), ...(report.impact ?? [])];
      return { outcome, report: { ...report, impact, steps: [...done, ...planned], run } };
    }
    const interruption = stopped ? [`Stopped: ${stopped.message}. Run the command again to finish.`] : [];
    const warnings = [...interruption, ...(remarks.warnings ?? [])];
    const report = { ...this.#report({ ...remarks, warnings }, [...done, ...this.#spared], effects), run };
    const isOver = finished && !stopped && !report.findings.some(isProblem);
    const outcome = isOver ? (verified ? 'done' : 'unverified') : 'failed';
    return { outcome, report: { ...report, finished: outcome === 'done' } };
  }

  #report({ findings = [], gaps = [], warnings = [], target }: Remarks, steps: StepReport[], effects: Effect[]): Draft {
    return {
      findings,
      gaps: [...gaps, ...this.#gaps],
      target,
      impact: toImpact(effects),
      steps,
      warnings,
    };
  }

  #publish(report: Draft, outcome?: ChangeResult['outcome']): Report {
    const edited = this.#edit(report, outcome);
    const gaps = uniqueBy(edited.gaps, ({ resource, namespace }) => `${resource} ${namespace}`);
    return publish({ ...edited, gaps }, this.#setting.request.connectionArgs);
  }
}

function mayHaveHappened(outcome: StepResult['outcome']): boolean {
  return outcome.status !== 'skipped' && !(outcome.status === 'failed' && outcome.why === 'refused');
}
