import { onAbort } from '../kube/http/abort.ts';
import { TimeoutError } from '../kube/http/exchange.ts';

export interface Watchdog {
  /** Aborts with its parent, or when the time is up. */
  readonly signal: AbortSignal;
  /** Starts the time again. */
  reset(): void;
  stop(): void;
}

/** For requests on a connection that may have died in silence. The client drops its idle ones when this cuts one off. */
export function startWatchdog(milliseconds: number, parent: AbortSignal): Watchdog {
  const controller = new AbortController();
  const forget = onAbort([parent], (reason) => controller.abort(reason));
  const timer = setTimeout(() => controller.abort(new TimeoutError(milliseconds)), milliseconds);
  return {
    signal: controller.signal,
    reset: () => void timer.refresh(),
    stop(): void {
      forget();
      clearTimeout(timer);
    },
  };
}
