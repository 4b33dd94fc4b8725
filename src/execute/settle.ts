import { pause } from '../kube/pause.ts';
import { formatDuration } from '../model/duration.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import type { Outcome, Step } from '../model/step.ts';
import { listed } from '../model/wording.ts';
import { type Address, addressOf, type Expectation, type StepContext } from './context.ts';
import { readEach } from './read-each.ts';

export interface SettleOptions {
  timeout: number;
  signal: AbortSignal;
  onSettled(step: Step, outcome: Outcome): void;
  onWaiting(steps: Step[]): Promise<void>;
}

interface Awaited extends Address {
  step: Step;
  expectation: Expectation;
  /** What the last look showed. */
  state?: string;
}

const FIRST_PAUSE = 25;
const LONGEST_PAUSE = 1000;
/** The pauses double up to this, and grow beyond it only to a twentieth of the wait so far. */
const SHORT_PAUSE = 250;

/**
 * Reads the server until every expectation is met or the time is up. Steps that the signal cuts short are not settled.
 * It polls instead of watching: a list covers thousands of objects, needs no more rights, and outlives a restart.
 */
export async function settle(
  { client, kinds }: StepContext,
  expected: Map<Step, Expectation>,
  options: SettleOptions,
): Promise<void> {
  const { timeout, signal, onSettled, onWaiting } = options;
  const open = new Set<Awaited>();
  for (const [step, expectation] of expected) open.add({ step, expectation, ...addressOf(step) });

  const found = (item: Awaited, live: KubeObject | undefined): void => {
    const outcome = item.expectation.judge(live);
    item.state = outcome ? undefined : stateOf(live);
    if (outcome && open.delete(item)) onSettled(item.step, outcome);
  };
  const unread = (item: Awaited, error: Error): void => {
    item.state = `cannot be read: ${error.message}`;
  };

  const began = performance.now();
  const deadline = began + timeout;
  while (!signal.aborted) {
    const started = performance.now();
    kinds.refresh();
    for (const metadataOnly of [true, false]) {
      const items = [...open].filter(({ expectation }) => !expectation.whole === metadataOnly);
      await readEach(client, items, { kinds, metadataOnly, found, unread });
    }
    const now = performance.now();
    if (open.size === 0 || now >= deadline) break;
    await onWaiting([...open].map(({ step }) => step));
    const waited = now - began;
    const interval = Math.min(FIRST_PAUSE + waited, Math.max(SHORT_PAUSE, waited / 20), LONGEST_PAUSE);
    // A slow look earns a long rest, so that waiting never takes more than a share of the server's time.
    await pause(Math.min(Math.max(interval, now - started), deadline - performance.now()), signal);
  }
  if (signal.aborted) return;
  for (const { step, state } of open) {
    onSettled(step, { status: 'failed', why: 'stalled', note: `after ${formatDuration(timeout)}, ${state}` });
  }
}

function stateOf(live: KubeObject | undefined): string {
  if (!live) return 'still absent';
  if (!isTerminating(live)) return 'still waiting';
  return finalizersOf(live).length > 0 ? `still held by ${listed(finalizersOf(live))}` : 'still terminating';
}
