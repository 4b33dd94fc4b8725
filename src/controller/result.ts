import { UnmoorError } from '../model/errors.ts';
import type { ObjectMeta } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';

export type ReconcileResult =
  | { state: 'done'; recheckAfter?: number }
  | { state: 'waiting'; message: string; on?: Ref; recheckAfter?: number }
  | { state: 'refused'; message: string };

/** What `reconcile` and `cleanup` return. Nothing means done. To fail, throw: that is retried with back-off. */
// biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing must fit.
export type Result = ReconcileResult | void;

/** Done, and to be reconciled again after so many milliseconds: for state outside the cluster, which sends no events. */
export function done({ recheckAfter }: { recheckAfter?: number } = {}): ReconcileResult {
  return { state: 'done', recheckAfter };
}

export interface WaitOptions {
  /** The object waited for. `unmoor why` follows it. */
  on?: Ref | { apiVersion: string; kind: string; metadata: ObjectMeta };
  /** Milliseconds until the next look if no watched object changes. Default: 10 s, or the longest back-off if less. */
  recheckAfter?: number;
}

/** Not done yet, and nothing is wrong. */
export function wait(message: string, { on, recheckAfter }: WaitOptions = {}): ReconcileResult {
  return { state: 'waiting', message, on: on && 'metadata' in on ? refOf({ ...on }) : on, recheckAfter };
}

/** Retrying cannot help: someone has to change the object, or one that was read. */
export function refuse(message: string): ReconcileResult {
  return { state: 'refused', message };
}

/** How a pass ended. */
export type PassOutcome =
  ReconcileResult | { state: 'failing'; message: string; reason?: string; stack?: string } | { state: 'stale' };

/** Ends a pass from inside a call on its context. */
export class Interruption extends UnmoorError {
  readonly outcome: PassOutcome;

  constructor(outcome: PassOutcome) {
    super('interrupted', 'message' in outcome ? outcome.message : 'an object changed while it was being reconciled');
    this.outcome = outcome;
  }
}
