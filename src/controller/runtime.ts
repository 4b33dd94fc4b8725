import type { EventRecorder } from './events.ts';
import type { SharedObjects } from './lifecycle/shared-objects.ts';
import type { OperatorContext } from './operator-context.ts';

/** What the controllers of one running operator have in common. */
export interface Runtime extends OperatorContext {
  shared: SharedObjects;
  events: EventRecorder;
}
