import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import type { Report } from '../../model/report.ts';
import { type Plan, type Step, stepsOf } from '../../model/step.ts';
import { consentKey, needsConsent } from '../../plan/repair/keys.ts';
import type { Inspector } from '../../read/inspector.ts';
import type { Execution, Executor, RunOptions } from '../executor.ts';

export type Remarks = Partial<Pick<Report, 'findings' | 'gaps' | 'warnings' | 'target'>>;

/** `finished`: what the user asked for was read back from the server. */
export type Ending = Remarks & { finished: boolean };

/** The command's dealings with the user, the journal and the executor. */
export interface Conductor {
  readonly client: KubeClient;
  readonly journal: Journal;
  readonly stopped: Error | undefined;
  readonly signal: AbortSignal | undefined;
  propose(proposal: Remarks & { plan: Plan }): Promise<boolean>;
  run(plan: Plan, options?: RunOptions): Promise<Execution>;
  executor(): Promise<Executor>;
}

export interface Session {
  change: Conductor;
  /** Gives an inspector that has read nothing yet. */
  inspect(): Promise<Inspector>;
  /** Shows what `work` is busy with, for as long as it runs. */
  showing<T>(label: string, work: (relabel: (label: string) => void) => Promise<T>): Promise<T>;
  /** Milliseconds allowed for a change to take effect. */
  timeout: number;
  connectionArgs: readonly string[];
}

/** The steps that the user has seen and agreed to. A new diagnosis may call for others, and they need a new answer. */
export class Agreement {
  readonly #keys = new Set<string>();

  covers(steps: readonly Step[]): boolean {
    return steps.every((step) => !needsConsent(step) || this.#keys.has(consentKey(step)));
  }

  async seek(change: Conductor, proposal: Remarks & { plan: Plan }): Promise<boolean> {
    if (!(await change.propose(proposal))) return false;
    for (const step of stepsOf(proposal.plan)) this.#keys.add(consentKey(step));
    return true;
  }
}
