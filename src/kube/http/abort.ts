export type Signals = readonly (AbortSignal | undefined)[];
type Listener = (reason: unknown) => void;

// Thousands of requests may share a signal. One real listener each would be slow, and Node would warn of a leak.
const listeners = new WeakMap<AbortSignal, Set<Listener>>();

/** Calls the listener when any of the signals aborts, until the returned function is called. Throws if one has. */
export function onAbort(signals: Signals, listener: Listener): () => void {
  for (const signal of signals) signal?.throwIfAborted();
  const sets = signals.map((signal) => signal && listenersOf(signal).add(listener));
  return () => {
    for (const set of sets) set?.delete(listener);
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

function listenersOf(signal: AbortSignal): Set<Listener> {
  const known = listeners.get(signal);
  if (known) return known;
  const set = new Set<Listener>();
  signal.addEventListener('abort', () => {
    for (const listener of set) listener(signal.reason);
  });
  listeners.set(signal, set);
  return set;
}
