import { once } from 'node:events';
import { onAbort, type Signals } from './http/abort.ts';

/** Ends early, and quietly, when any of the signals aborts. */
export function pause(milliseconds: number, ...signals: Signals): Promise<void> {
  return new Promise((resolve) => {
    if (signals.some((signal) => signal?.aborted)) return resolve();
    const end = (): void => {
      forget();
      clearTimeout(timer);
      resolve();
    };
    const forget = onAbort(signals, end);
    const timer = setTimeout(end, milliseconds);
  });
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
