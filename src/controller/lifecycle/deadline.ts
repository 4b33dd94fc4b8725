import { pause } from '../../kube/pause.ts';
import { formatDuration, SECOND } from '../../model/duration.ts';
import { UnmoorError } from '../../model/errors.ts';
import type { Pass } from './pass.ts';
import { report } from './report.ts';

/** A pass that heeds its signal ends within this time, and reports for itself. */
const TIME_TO_REPORT = SECOND;

/** Runs the work of a pass, and aborts the pass at its timeout. */
export async function withinTimeout<T>(pass: Pass, work: () => Promise<T>): Promise<T> {
  let ended: AbortController | undefined;
  let overrun: Promise<void> | undefined;
  const timer = setTimeout(
    () => {
      ended = new AbortController();
      overrun = stop(pass, ended.signal);
    },
    // Node runs a timer at once if its delay does not fit in 31 bits.
    Math.min(pass.controller.timeout, 2 ** 31 - 1),
  );
  try {
    return await work();
  } finally {
    clearTimeout(timer);
    ended?.abort();
    await overrun;
  }
}

async function stop(pass: Pass, ended: AbortSignal): Promise<void> {
  const error = new UnmoorError('timeout', `the pass took longer than ${formatDuration(pass.controller.timeout)}`);
  pass.log.warn({ err: error.message }, 'aborting');
  pass.abort(error);
  await pause(TIME_TO_REPORT, ended);
  if (ended.aborted || pass.runtime.halt.aborted) return;
  const message = `${error.message}, and is still running`;
  // The object may have changed since the pass began, and a write from that version would lose the race.
  const current = pass.onCurrentVersion();
  await Promise.all([current && report(current, { state: 'failing', message }), giveUpUnless(ended, pass)]);
}

/** Nothing but the end of the process stops code that ignores its signal, and its worker is lost until then. */
async function giveUpUnless(ended: AbortSignal, pass: Pass): Promise<void> {
  const { halt, timeToUnwind, giveUp } = pass.runtime;
  // The runtime's own requests are not the controller's fault, and have limits of their own.
  await pass.settled();
  await pause(timeToUnwind, ended, halt);
  if (ended.aborted || halt.aborted || !pass.isInController) return;
  pass.log.error('the pass ignores its signal, so the operator stops');
  giveUp();
}
