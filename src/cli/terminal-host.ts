import type { CommandEvent, Host, Observer } from '../commands/host.ts';
import type { Report } from '../model/report.ts';
import { askConsent, type ConsentFlags, type Withheld, willAsk } from './confirm.ts';
import { printReport } from './output.ts';
import { type Activity, type Progress, startProgress } from './progress.ts';
import type { Terminal } from './terminal.ts';

/** Shows a command's progress on standard error, and puts its questions there. */
export class TerminalHost implements Host {
  /** Why a plan was not carried out. */
  withheld: Withheld | undefined;
  /** The plans that were printed. */
  readonly shown: Report[] = [];
  readonly #terminal: Terminal;
  readonly #flags: ConsentFlags;
  readonly #interrupt = new AbortController();
  #progress: Progress | undefined;

  constructor(terminal: Terminal, flags: ConsentFlags = {}) {
    this.#terminal = terminal;
    this.#flags = flags;
  }

  get signal(): AbortSignal {
    return this.#interrupt.signal;
  }

  get agreesInAdvance(): boolean {
    return this.#flags.yes === true;
  }

  async confirm(plan: Report): Promise<boolean> {
    const [flags, terminal] = [this.#flags, this.#terminal];
    this.stop();
    if (willAsk(flags, terminal) || (flags.yes && !flags.dryRun && !terminal.verbosity?.quiet)) {
      await printReport(plan, 'text', terminal, terminal.stderr);
      terminal.stderr.write('\n');
      this.shown.push(plan);
    }
    const answer = await askConsent(flags, terminal, 'Go ahead?', this.signal);
    if (answer !== 'given') this.withheld = answer;
    return answer === 'given';
  }

  onEvent(event: CommandEvent): void {
    if (event.type === 'changing') this.#catchInterrupt();
    if (event.type === 'changing' || this.#terminal.verbosity?.quiet) return;
    this.#progress ??= startProgress(this.#terminal, 'Reading the cluster');
    const progress = this.#progress;
    if (event.type === 'note') progress.note(event.text);
    else if (event.type === 'connected' || event.type === 'backing-off') progress.note(noteOn(event));
    else progress.update(activityOf(event));
  }

  /** Erases the progress, before anything else is printed. */
  stop(): void {
    this.#progress?.stop();
    this.#progress = undefined;
  }

  /** Before the first write there is nothing to report, so until then Ctrl-C simply ends the process. */
  #catchInterrupt(): void {
    const interrupt = this.#terminal.catchInterrupt();
    if (interrupt.aborted) this.#interrupt.abort();
    else interrupt.addEventListener('abort', () => this.#interrupt.abort());
  }
}

type Notice = Extract<CommandEvent, { type: 'connected' | 'backing-off' }>;

function noteOn(event: Notice): string {
  if (event.type === 'backing-off')
    return `The server takes ${Math.round(event.latency)} ms to answer: down to ${event.concurrency} in flight.`;
  return event.context ? `Context ${event.context}, server ${event.server}` : `Server ${event.server}`;
}

function activityOf(event: Exclude<CommandEvent, Notice | { type: 'changing' | 'note' }>): Activity {
  switch (event.type) {
    case 'reading':
      return { label: 'Reading the cluster', done: event.objects };
    case 'checking':
      return { label: 'Checking', ...event };
    case 'saving':
      return { label: 'Saving to the journal', ...event };
    case 'writing':
      return { label: `Working on ${event.subject}`, ...event };
    case 'waiting':
      return { label: `Waiting for ${event.subject}`, ...event };
    case 'retrying':
      return { label: `Waiting for the server (${event.error.message})` };
    case 'verifying':
      return { label: 'Checking the result' };
  }
}

/** Runs a command that only reads, with its progress shown for as long as it takes. */
export async function observed<T>(terminal: Terminal, command: (host: Observer) => Promise<T>): Promise<T> {
  const host = new TerminalHost(terminal);
  return command({ onEvent: (event) => host.onEvent(event) }).finally(() => host.stop());
}
