import type { EventRecorder } from './events.ts';
import type { SharedObjects } from './lifecycle/shared-objects.ts';
import type { OperatorState } from './operator-state.ts';

/** What the controllers of one running operator have in common. */
export interface Runtime extends OperatorState {
  shared: SharedObjects;
  events: EventRecorder;
  /** Milliseconds that a pass gets to end once it has timed out. */
  timeToUnwind: number;
  /** Halts the operator, because a pass cannot be stopped. */
  giveUp(): void;
}
