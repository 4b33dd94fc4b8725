import type { ExecutionEvent } from '../execute/events.ts';
import type { Report } from '../model/report.ts';

/** A front end, as a command that writes sees it. */
export interface Host extends Observer {
  /** Its answer is always yes, and takes no time. After any other, the cluster is read again. */
  readonly agreesInAdvance?: boolean;
  /** Shows a plan, and says whether it may be carried out. */
  confirm(plan: Report): Promise<boolean>;
}

/** All that a command which only reads needs of its host. */
export interface Observer {
  onEvent?(event: CommandEvent): void;
  /** Stops the command at the next safe point. */
  signal?: AbortSignal;
}

export type CommandEvent =
  | ExecutionEvent
  | { type: 'connected'; server: string; context?: string }
  | { type: 'reading'; objects?: number }
  | { type: 'checking'; done: number; total: number }
  /** What cannot wait for the report. */
  | { type: 'note'; text: string }
  /** From here on, to stop the command without its report would hide what it has changed. */
  | { type: 'changing' }
  | { type: 'verifying' };
