import type { ExecutionEvent } from '../execute/events.ts';
import { type Execution, Executor, type RunOptions } from '../execute/executor.ts';
import { type Journal, openJournal } from '../journal/journal.ts';
import type { KubeClient } from '../kube/api.ts';
import { UnmoorError } from '../model/errors.ts';
import { isProblem, type Report, type StepReport } from '../model/report.ts';
import { type Plan, stepsOf } from '../model/step.ts';
import { summarizePlan, summarizeSpared } from '../plan/summary.ts';
import type { ChangeFlags } from './change.ts';
import { announceDestination, askConsent, type Consent, explainWithheld, willAsk } from './confirm.ts';
import { connectFor } from './connection.ts';
import { Exit, type ExitCode } from './exit.ts';
import { printReport } from './output.ts';
import { type Progress, withProgress } from './progress.ts';
import type { Terminal } from './terminal.ts';

type Remarks = Partial<Pick<Report, 'findings' | 'gaps' | 'warnings' | 'target'>>;

export interface Proposal extends Remarks {
  plan: Plan;
}

/** What is true once the work is over. A finding that is a problem makes the exit code 1. */
export interface Conclusion extends Remarks {
  /** Whether the user got what they asked for. Default: whether every plan that was run finished. */
  finished?: boolean;
}

/** One command's way from plans to a report: show, confirm, execute. */
export class Change {
  readonly client: KubeClient;
  readonly journal: Journal;
  readonly #terminal: Terminal;
  readonly #command: string;
  readonly #flags: ChangeFlags;
  #executor: Executor | undefined;
  #interrupt: AbortSignal | undefined;
  #progress: Progress | undefined;
  #spared: StepReport[] = [];
  #finished = true;
  #withheld: { consent: Exclude<Consent, 'given'>; proposal: Proposal } | undefined;

  static async conduct(
    terminal: Terminal,
    command: string,
    flags: ChangeFlags,
    work: (change: Change) => Promise<Conclusion | undefined>,
  ): Promise<ExitCode> {
    const journal = openJournal(terminal.env);
    const client = await connectFor(flags, terminal, { connections: flags.concurrency });
    try {
      const change = new Change(terminal, command, flags, client, journal);
      announceDestination(client.destination, terminal);
      const conclusion = await work(change)
        .finally(() => change.#executor?.close())
        .catch((error: unknown) => change.#salvage(error));
      return await change.#conclude(conclusion ?? {});
    } finally {
      await client.close();
    }
  }

  private constructor(terminal: Terminal, command: string, flags: ChangeFlags, client: KubeClient, journal: Journal) {
    this.#terminal = terminal;
    this.#command = command;
    this.#flags = flags;
    this.client = client;
    this.journal = journal;
  }

  /** Why nothing more can be run: Ctrl-C, a journal that cannot be written, or a server that stayed away. */
  get stopped(): Error | undefined {
    return this.#executor?.stopped;
  }

  /** The name to give to `restore`, once something is in the journal. */
  get runName(): string | undefined {
    return this.#executor?.writer.run;
  }

  /** For reads between plans. Until the first plan runs there is none, and Ctrl-C simply ends the process. */
  get signal(): AbortSignal | undefined {
    return this.#interrupt;
  }

  /** Shows a plan and asks. False means that it must not be run. A plan with no steps needs no consent. */
  async propose(proposal: Proposal): Promise<boolean> {
    const flags = this.#flags;
    const terminal = this.#terminal;
    if (stepsOf(proposal.plan).length === 0) return true;
    if (willAsk(flags, terminal) || (flags.yes && !flags.dryRun)) {
      const { plan, ...remarks } = proposal;
      await printReport(reportOf(remarks, summarizePlan(plan)), 'text', terminal, terminal.stderr);
      terminal.stderr.write('\n');
    }
    const consent = await askConsent(flags, terminal, 'Go ahead?', this.#interrupt);
    if (consent !== 'given') this.#withheld = { consent, proposal };
    return consent === 'given';
  }

  /** Runs a plan that was agreed to, or a part of one. Every call adds to the same report and journal run. */
  async run(plan: Plan, options?: RunOptions): Promise<Execution> {
    if (plan.spared) this.#spared = summarizeSpared(plan.spared);
    if (stepsOf(plan).length === 0) return { results: [], finished: true };
    const executor = await this.executor();
    const execution = await withProgress(this.#terminal, 'Starting', (progress) => {
      this.#progress = progress;
      return executor.run(plan, options);
    });
    this.#finished &&= execution.finished;
    return execution;
  }

  /** For its `writer`, which `journal.begin` takes. */
  async executor(): Promise<Executor> {
    const { timeout, concurrency, qps, dryRun } = this.#flags;
    if (dryRun || this.#withheld) throw new Error('a plan was about to run without consent');
    this.#interrupt ??= this.#terminal.catchInterrupt();
    this.#executor ??= await Executor.start({
      client: this.client,
      journal: this.journal,
      command: this.#command,
      timeout,
      concurrency,
      qps,
      signal: this.#interrupt,
      onEvent: (event) => this.#progress && show(event, this.#progress),
    });
    return this.#executor;
  }

  /** Once something has been changed, a failure must not cost the user the record of it. */
  #salvage(error: unknown): Conclusion {
    if (this.#interrupt?.aborted) return { finished: false, warnings: this.stopped ? [] : ['Interrupted.'] };
    if (!this.#executor || !(error instanceof UnmoorError)) throw error;
    return { finished: false, warnings: [`Stopped: ${error.message}`] };
  }

  async #conclude({ finished = this.#finished, ...remarks }: Conclusion): Promise<ExitCode> {
    const terminal = this.#terminal;
    const { output } = this.#flags;
    const done = this.#executor?.steps ?? [];
    const run = this.runName;

    if (this.#withheld) {
      const { consent, proposal } = this.#withheld;
      const { plan, ...proposed } = proposal;
      const waves = done.at(-1)?.wave ?? 0;
      const planned = summarizePlan(plan).map((step) => ({ ...step, wave: step.wave && step.wave + waves }));
      const wasJustShown = consent === 'declined' && output === 'text' && done.length === 0;
      if (!wasJustShown) await printReport({ ...reportOf(proposed, [...done, ...planned]), run }, output, terminal);
      return explainWithheld(consent, terminal);
    }

    const { stopped } = this;
    if (stopped && !(stopped instanceof UnmoorError)) throw stopped;
    const report = { ...reportOf(remarks, [...done, ...this.#spared]), run };
    if (stopped) {
      report.warnings = [`Stopped: ${stopped.message}. Run the command again to finish.`, ...(report.warnings ?? [])];
    }
    await printReport(report, output, terminal);
    if (stopped || !finished || report.findings.some(isProblem)) return Exit.problem;
    return done.length === 0 && report.gaps.length > 0 ? Exit.incomplete : Exit.ok;
  }
}

function reportOf({ findings = [], gaps = [], warnings = [], target }: Remarks, steps: StepReport[]): Report {
  return { apiVersion: 'unmoor/v1', findings, gaps, target, steps, ...(warnings.length > 0 ? { warnings } : {}) };
}

function show(event: ExecutionEvent, progress: Progress): void {
  switch (event.type) {
    case 'saving':
      progress.update({ label: 'Saving to the journal', done: event.done, total: event.total });
      break;
    case 'writing':
      progress.update({ label: `Working on ${event.subject}`, done: event.done, total: event.total });
      break;
    case 'waiting':
      progress.update({ label: `Waiting for ${event.subject}`, done: event.done, total: event.total });
      break;
    case 'retrying':
      progress.update({ label: `Waiting for the server (${event.error.message})` });
      break;
    case 'backing-off':
      progress.note(
        `The server takes ${Math.round(event.latency)} ms to answer: down to ${event.concurrency} in flight.`,
      );
      break;
  }
}
