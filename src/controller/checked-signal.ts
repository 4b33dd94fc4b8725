/**
 * Makes a signal call `check`, which may abort it, whenever it is asked whether it has aborted. A timer alone would be
 * too late: a process that wakes from a pause runs whatever was due first, and only then the timer that would stop it.
 */
export function checkWhenAsked(signal: AbortSignal, check: () => unknown): void {
  const hasAborted = (): boolean => {
    check();
    return Reflect.get(AbortSignal.prototype, 'aborted', signal);
  };
  const throwIfAborted = (): void => {
    if (hasAborted()) throw signal.reason;
  };
  Object.defineProperties(signal, { aborted: { get: hasAborted }, throwIfAborted: { value: throwIfAborted } });
}
