import { getOrCreate } from '../../model/collections.ts';

export type Signals = readonly (AbortSignal | undefined)[];
type Listener = (reason: unknown) => void;

/** Emptied when it is over. V8 keeps a busy Set's old tables until a full collection, and with them all that they hold. */
interface Subscription {
  listener?: Listener;
}

// Thousands of requests may share a signal. One real listener each would be slow, and Node would warn of a leak.
const subscriptions = new WeakMap<AbortSignal, Set<Subscription>>();

/** Calls the listener when any of the signals aborts, until the returned function is called. Throws if one has. */
export function onAbort(signals: Signals, listener: Listener): () => void {
  for (const signal of signals) signal?.throwIfAborted();
  const subscription: Subscription = { listener };
  const sets = signals.map((signal) => signal && subscriptionsTo(signal).add(subscription));
  return () => {
    subscription.listener = undefined;
    for (const set of sets) set?.delete(subscription);
  };
}

/** Stops waiting for the work when a signal aborts. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signals: Signals): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject);
    const forget = onAbort(signals, reject);
    work.then(forget, forget);
  });
}

function subscriptionsTo(signal: AbortSignal): Set<Subscription> {
  return getOrCreate(subscriptions, signal, () => {
    const set = new Set<Subscription>();
    signal.addEventListener('abort', () => {
      for (const { listener } of set) listener?.(signal.reason);
    });
    return set;
  });
}
