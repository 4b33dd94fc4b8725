import type { Catalogue } from '../catalogue/catalogue.ts';
import { toFindings } from '../diagnose/findings.ts';
import { paced } from '../execute/context.ts';
import { type ExecutionOptions, Executor } from '../execute/executor.ts';
import { Exposed } from '../execute/exposed.ts';
import { Pacer } from '../execute/pacer.ts';
import type { Graph } from '../graph/graph.ts';
import { loadCatalogue } from '../input/rules.ts';
import type { Operation } from '../journal/format.ts';
import { type Journal, openJournal } from '../journal/journal.ts';
import type { ConnectOptions, KubeClient } from '../kube/api.ts';
import { MINUTE } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import type { Note, Report } from '../model/report.ts';
import { type Execution, type Plan, type Step, type StepResult, stepsOf } from '../model/step.ts';
import { type Allowances, type Assessment, assess, effectsAfter } from '../plan/gate.ts';
import { needsConsent, stepKey } from '../plan/keys.ts';
import { summarizePlan, summarizeSpared } from '../plan/summary.ts';
import { FollowedLists } from '../read/followed-lists.ts';
import { type Inspection, Inspector } from '../read/inspector.ts';
import { noteText } from '../report/publish.ts';
import { Agreement, type Proposal, type Remarks } from './agreement.ts';
import { type ChangeOutcome, ChangeReport, isForProtection } from './change-report.ts';
import { type ClusterRequest, withClient } from './cluster.ts';
import type { CommandEvent, Host } from './host.ts';
import { Interrupt } from './interrupt.ts';
import { checkLimits, type Limits, withinTimeout } from './limits.ts';
import { type Look, Vigil } from './vigil.ts';

export interface ChangeRequest extends ClusterRequest, Allowances, Limits {
  /** Where XDG_STATE_HOME and HOME are read, to place the journal. */
  env: Record<string, string | undefined>;
  /** From an earlier result whose plan has been agreed to since. */
  agreement?: Agreement;
}

export interface ChangeResult {
  report: Report;
  outcome: ChangeOutcome;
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
  // A read's warnings are about kinds that we chose to list, and are no news about the change.
  const heard = new Set<string>();
  const onWarning: ConnectOptions['onWarning'] = (text, { isWrite }) => void (isWrite && heard.add(text));
  return withClient(withinTimeout(request), { connections: request.concurrency, onWarning }, async (client) => {
    const { server, context } = client.destination;
    host.onEvent?.({ type: 'connected', server, context });
    return new Change({ command, request, host, client, journal, catalogue, heard }).conduct(work);
  });
}

interface Setting {
  command: string;
  request: ChangeRequest;
  host: Host;
  client: KubeClient;
  journal: Journal;
  catalogue: Catalogue;
  /** What the server has warned of, in its answers to our writes. */
  heard: ReadonlySet<string>;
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
  readonly report: ChangeReport;
  /** For a command that looks at much the same objects again and again. */
  readonly lists: FollowedLists;
  readonly vigil: Vigil;
  readonly interrupt: Interrupt;
  readonly #setting: Setting;
  readonly #exposed = new Exposed();
  #client: KubeClient;
  #agreement: Agreement;
  #clearance: Clearance | undefined;
  #executor: Executor | undefined;
  #finished = true;

  constructor(setting: Setting) {
    const { request, host } = setting;
    this.#setting = setting;
    this.#agreement = request.agreement ?? new Agreement();
    this.#client = setting.client;
    this.lists = new FollowedLists(setting.client);
    this.journal = setting.journal;
    this.catalogue = setting.catalogue;
    this.timeout = request.timeout ?? 5 * MINUTE;
    const { server, context } = setting.client.destination;
    this.report = new ChangeReport({ server, context }, request.connectionArgs);
    const { concurrency = 32, qps } = request;
    const onSlowdown = (limit: number, latency: number): void =>
      this.emit({ type: 'backing-off', concurrency: limit, latency });
    this.pacer = new Pacer({ concurrency, qps, onSlowdown });
    this.vigil = new Vigil({
      agreesInAdvance: host.agreesInAdvance,
      retainVolumes: request.retainVolumes,
      inspect: () => this.inspect(this.client, this.lists),
      run: async (waves) => (await this.#start()).run({ waves }, { keepGoing: true }),
      idleTime: () => this.lists.idleTime,
      exposed: this.#exposed,
      spare: async (uid) => (await this.#start()).spare(uid),
      note: (text) => this.emit({ type: 'note', text }),
    });
    this.interrupt = new Interrupt(host.signal);
  }

  get client(): KubeClient {
    return this.#client;
  }

  get signal(): AbortSignal {
    return this.interrupt.signal;
  }

  /** Why nothing more can be run: an interrupt, a journal that cannot be written, or a server that stayed away. */
  get stopped(): Error | undefined {
    return this.#executor?.stopped;
  }

  /** The name to give to `restore`, once something is in the journal. */
  get runName(): string | undefined {
    return this.#executor?.writer.run;
  }

  /** Whether the step would only save what the journal has already. */
  isSaved(step: Step): boolean {
    return step.action === 'save' && this.#exposed.isUpToDate(step.object);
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

  /** A reading of the cluster that has seen nothing yet. */
  inspect(client = this.client, lists?: FollowedLists): Promise<Inspector> {
    const onProgress = (objects: number): void => this.emit({ type: 'reading', objects });
    return Inspector.live(client, { catalogue: this.catalogue, signal: this.signal, onProgress, lists });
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
      this.report.gaps.push(...gaps);
      const refusals = [...toFindings(graph, assessment.refusals), ...(proposal.refusals ?? [])];
      const isCovered = this.#agreement.covers(proposal, assessment, this.#executor !== undefined);
      const { alarm, hasEdited }: Look = refusals.length > 0 || !isCovered ? await this.vigil.secure(inspector) : {};
      // What has just been kept is no longer a loss to show.
      if (hasEdited && !alarm) continue;
      if (refusals.length > 0) {
        const findings = [...refusals, ...(proposal.findings ?? [])];
        const warnings = [...(proposal.warnings ?? []), ...(alarm ? [`Stopped: ${alarm}.`] : [])];
        const draft = {
          ...this.report.draft({ ...proposal, findings, warnings }, [], assessment.effects),
          targets: proposal.asked,
        };
        this.report.unmade = { outcome: 'failed', draft };
        return undefined;
      }
      if (alarm) throw new UnmoorError('would-destroy', alarm);
      const precautions = assessment.precautions.map((steps) => steps.filter((step) => !this.isSaved(step)));
      if (!isCovered) {
        const steps = summarizePlan({ ...plan, waves: [...precautions, ...plan.waves] });
        const draft = { ...this.report.draft(proposal, steps, assessment.effects), targets: proposal.asked };
        const isAgreed = await host.confirm(this.report.publish(draft));
        this.#agreement = this.#agreement.with(proposal, assessment);
        if (!isAgreed) this.report.unmade = { outcome: 'planned', draft };
        if (!isAgreed) return undefined;
        if (!host.agreesInAdvance) continue;
      }
      this.#clearance = { ...assessment, precautions, keys: new Set(stepsOf(plan).map(stepKey)), made: [] };
      return proposal;
    }
  }

  /** Runs some steps of the proposal that `agree` last gave. Every call adds to the same report and journal run. */
  async run(plan: Plan, options?: ExecutionOptions): Promise<Execution> {
    if (plan.spared) this.report.spared = summarizeSpared(plan.spared);
    const steps = stepsOf(plan);
    if (steps.length === 0) return { results: [], finished: true };
    const clearance = this.#clearance;
    if (!clearance || !steps.filter(needsConsent).every((step) => clearance.keys.has(stepKey(step))))
      throw new Error('a step was about to run without having passed the gate');
    const before = await this.#execute({ waves: clearance.precautions.splice(0) }, clearance);
    if (!before.finished) return before;
    this.vigil.expect(clearance);
    const whileWaiting = (waiting: Step[]): Promise<void> =>
      this.vigil.keep(waiting.map(({ object }) => object.metadata.uid));
    return this.#execute(plan, clearance, { ...options, whileWaiting });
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
    const conclusion = await this.#withReview(work)
      .finally(() => this.#executor?.close())
      .catch((error: unknown) => this.#salvage(error));
    const { finished: isOver = this.#finished, verified = true, ...remarks } = conclusion ?? {};
    const { runName: run, stopped } = this;
    if (stopped && !(stopped instanceof UnmoorError)) throw stopped;
    const { account } = this.vigil;
    this.report.addEffects(account.effects);
    this.report.dropEffectsOf(account.staying);
    const warnings = [...this.#setting.heard, ...account.warnings, ...(remarks.warnings ?? [])];
    const finished = isOver && account.isSound;
    const ending = { ...remarks, warnings, steps: this.#executor?.steps ?? [], run, stopped, finished, verified };
    return { ...this.report.conclude(ending), agreement: this.#agreement };
  }

  /** There is none after an interrupt, nor when the server or the journal has failed. */
  async #withReview<T>(work: (change: Change) => Promise<T>): Promise<T> {
    try {
      return await work(this);
    } finally {
      if (!this.signal.aborted && (!this.stopped || isForProtection(this.stopped)))
        await this.vigil.review(this.report.causes);
    }
  }

  async #start(): Promise<Executor> {
    const { journal, pacer, timeout, signal } = this;
    const { command, client } = this.#setting;
    if (!this.#executor) this.emit({ type: 'changing' });
    const onEvent = this.emit.bind(this);
    this.#executor ??= await Executor.start({
      client,
      journal,
      command,
      timeout,
      pacer,
      signal,
      onEvent,
      exposed: this.#exposed,
    });
    return this.#executor;
  }

  async #execute(plan: Plan, clearance: Clearance, options?: ExecutionOptions): Promise<Execution> {
    const execution = await (await this.#start()).run(plan, options);
    this.#finished &&= execution.finished;
    const made = execution.results.filter(({ outcome }) => mayHaveHappened(outcome)).map(({ step }) => step);
    if (made.length === 0) return execution;
    clearance.made = clearance.made.concat(made);
    this.report.addEffects(effectsAfter(clearance, clearance.made));
    return execution;
  }

  /** Once something has been changed, a failure must not cost the user the record of it. */
  #salvage(error: unknown): Conclusion {
    if (this.signal.aborted) return { finished: false, warnings: this.stopped ? [] : ['Interrupted.'] };
    if (!this.#executor || !(error instanceof UnmoorError)) throw error;
    return { finished: false, warnings: [`Stopped: ${error.message}`] };
  }
}

function mayHaveHappened(outcome: StepResult['outcome']): boolean {
  return outcome.status !== 'skipped' && !(outcome.status === 'failed' && outcome.why === 'refused');
}
