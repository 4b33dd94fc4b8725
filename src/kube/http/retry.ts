import { MINUTE, SECOND } from '../../model/duration.ts';
import { isBudgetRefusal, type Rejection, rejectionOf } from '../../model/rejection.ts';

/** Why one attempt failed. */
export type AttemptFailure =
  | { type: 'refusal'; status: number; message: string; latency: number; retryAfter?: number }
  /** No connection was made, so nothing was sent. */
  | { type: 'unreachable' }
  /** The request may have been carried out. */
  | { type: 'lost' };

interface History {
  retries: number;
  waited: number;
}

const RETRIES = 5;
const FIRST_DELAY = 25;
const THROTTLED_RETRIES = 10;
const LONGEST_WAIT = MINUTE;

/** A server that took this long to fail has done its own retrying. */
const SLOW_REFUSAL = 10 * SECOND;

/** These would be the same in a second, and whoever asked wants to hear of them now. */
const LASTING: Rejection['origin'][] = [
  'webhook',
  'unreachable-webhook',
  'policy',
  'conversion',
  'malformed',
  'unmergeable',
];
const DEAD_NODE = /containerLogs|no preferred addresses found/;
const DEAD_API_SERVICE = /503: service unavailable$|error trying to reach service|unable to handle the request/;

/** Milliseconds to wait before the next attempt, or undefined to give up. */
export function retryDelay(failure: AttemptFailure, repeatable: boolean, history: History): number | undefined {
  const backoff = history.retries < RETRIES ? FIRST_DELAY * 2 ** history.retries : undefined;
  switch (failure.type) {
    case 'unreachable':
      return backoff;
    case 'lost':
      return repeatable ? backoff : undefined;
    case 'refusal': {
      const { status, message, latency, retryAfter } = failure;
      if (LASTING.includes(rejectionOf(message).origin) || DEAD_NODE.test(message)) return undefined;
      // It comes as a 429 or a 500, and is the answer to the question.
      if (isBudgetRefusal(message)) return undefined;
      // A throttled request was not carried out, so any request may be sent again.
      if (status === 429)
        return retryAfter === undefined ? backoff : askedDelay(retryAfter, THROTTLED_RETRIES, history);
      if (!repeatable || latency > SLOW_REFUSAL || ![500, 502, 503, 504].includes(status)) return undefined;
      if (status === 503 && DEAD_API_SERVICE.test(message)) return history.retries === 0 ? backoff : undefined;
      return retryAfter === undefined ? backoff : askedDelay(retryAfter, RETRIES, history);
    }
  }
}

export function mayHaveHappened(failure: AttemptFailure): boolean {
  return failure.type === 'lost' || (failure.type === 'refusal' && failure.status !== 429);
}

/** Milliseconds in a Retry-After header. The API server never sends the date form. */
export function parseRetryAfter(header: string | undefined): number | undefined {
  return header && /^\d+$/.test(header) ? Number(header) * SECOND : undefined;
}

function askedDelay(retryAfter: number, most: number, { retries, waited }: History): number | undefined {
  return retries < most && waited + retryAfter <= LONGEST_WAIT ? Math.max(retryAfter, FIRST_DELAY) : undefined;
}
