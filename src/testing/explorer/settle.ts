import { type ActivityMonitor, type Lull, QUIET } from './activity.ts';
import type { Difference, State } from './state.ts';

export interface Timing {
  /** Milliseconds of quiet that end a step in a clean run, and the step in which a fault strikes. Default: 750. */
  calm: number;
  /** Milliseconds without any change, after which a wrong state is taken as final. Default: 5,000. At least twice `calm`. */
  patience: number;
}

export interface Goal {
  /** How long the run must have been quiet. */
  quiet(): number;
  /** What is wrong with a state. It counts only once nothing changes any more. */
  check(state: State): Difference[];
  /** Reason to wait, though no fault if it lasts. */
  isUnsettled?(state: State): boolean;
}

interface ObservedRun {
  activity: ActivityMonitor;
  capture(): Promise<State>;
  isFaultOver(): boolean;
  /** How far off the operator's next retry may be, by what it has done and said. */
  backOff(): number;
}

/** A step that is still changing things after this many times the patience never will stop. */
const LONGEST_STEP = 4;

/** Waits until the run is quiet in a good state, or until it is clear that it will not be. */
export async function settle(
  { activity, capture, isFaultOver, backOff }: ObservedRun,
  goal: Goal,
  { patience }: Timing,
): Promise<{ state: State; differences: Difference[] }> {
  const isTimeUp = ({ still, elapsed }: Lull): boolean => {
    const limit = patience + backOff();
    return still >= limit || elapsed >= LONGEST_STEP * limit;
  };
  const lulls = activity.lulls();
  for (;;) {
    const lull: Lull = (await lulls.next()).value;
    const isQuiet = isFaultOver() && lull.quiet >= goal.quiet();
    if (!isTimeUp(lull) && !(isQuiet && lull.quiet % (QUIET / 2) === 0)) continue;

    const state = await capture();
    const differences = goal.check(state);
    if (isTimeUp(lull)) return { state, differences: isQuiet || differences.length > 0 ? differences : [RESTLESS] };
    if (differences.length === 0 && !goal.isUnsettled?.(state)) return { state, differences };
  }
}

const RESTLESS: Difference = { problem: 'restless', text: 'the operator does not stop writing' };
