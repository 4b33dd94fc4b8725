import { hash } from 'node:crypto';
import { inParallel } from '../../kube/parallel.ts';
import { messageOf } from '../../model/errors.ts';
import { failureOf, type RunResult } from './failure.ts';
import type { Fault } from './faults.ts';
import type { Recording } from './trial.ts';

export interface RunProgress {
  /** Of the runs with a fault. */
  done: number;
  total: number;
  /** In milliseconds, at the pace so far. */
  timeLeft?: number;
}

export interface CampaignOptions {
  parallel: number;
  keepGoing?: boolean;
  signal?: AbortSignal;
  onRun(result: RunResult, progress: RunProgress): void;
}

/** As Go, Node, Python and Java say it. */
const PORT_IS_TAKEN = /address already in use|EADDRINUSE/i;

/** Makes one run for each fault, and gives a result for each, also for those that it did not come to. */
export async function tryFaults(
  faults: readonly Fault[],
  runWith: (fault: Fault) => Promise<Recording>,
  { parallel, keepGoing, signal, onRun }: CampaignOptions,
): Promise<void> {
  const left = new Set(keepGoing ? scattered(faults) : faults);
  const errors: unknown[] = [];
  let hasFailed = false;
  const isOver = (): boolean => errors.length > 0 || (hasFailed && !keepGoing) || Boolean(signal?.aborted);
  const report = (fault: Fault, result: RunResult, pace?: number): void => {
    left.delete(fault);
    hasFailed ||= result.outcome === 'failed';
    onRun(result, { done: faults.length - left.size, total: faults.length, timeLeft: pace && pace * left.size });
  };

  // An operator that listens on a fixed port cannot run beside itself. That is no bug, so the rest then take turns.
  for (const concurrency of new Set([parallel, 1])) {
    let isCrowded = false;
    const crowds = (log: string): boolean => {
      const isTaken = concurrency > 1 && PORT_IS_TAKEN.test(log);
      isCrowded ||= isTaken;
      return isTaken;
    };
    const durations: number[] = [];
    const attempt = async (fault: Fault): Promise<void> => {
      if (isOver() || isCrowded) return;
      const startedAt = performance.now();
      try {
        const recording = await runWith(fault);
        if (crowds(recording.log)) return;
        const duration = performance.now() - startedAt;
        durations.push(duration);
        const pace = durations.reduce((sum, each) => sum + each) / durations.length / concurrency;
        report(fault, resultOf(fault, recording, duration), pace);
      } catch (error) {
        const reason = messageOf(error);
        if (crowds(reason)) return;
        // Kept for later, since no run may be left going when it is thrown.
        errors.push(error);
        report(fault, { id: fault.id, outcome: 'aborted', reason, duration: performance.now() - startedAt });
      }
    };
    await inParallel([...left], concurrency, attempt);
  }
  for (const fault of left) report(fault, { id: fault.id, outcome: 'untried', duration: 0 });
  if (errors.length > 0 && !hasFailed) throw errors[0];
}

/** The same order each time, in which the runs so far are a fair sample of all: for the time left, and for Ctrl-C. */
function scattered(faults: readonly Fault[]): Fault[] {
  return faults.toSorted((a, b) => hash('sha256', a.id).localeCompare(hash('sha256', b.id)));
}

function resultOf(fault: Fault, recording: Recording, duration: number): RunResult {
  const failure = failureOf(recording, fault);
  if (failure) return { id: fault.id, duration, outcome: 'failed', failure };
  return { id: fault.id, duration, outcome: recording.isInjected ? 'passed' : 'unreached' };
}
