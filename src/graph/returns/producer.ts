import type { KubeObject } from '../../model/object.ts';
import { describeObject, type Ref, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';

/** How a producer is kept from making its product again. */
export type Stop =
  /** It has to go, or to stop asking for the product. */
  | { type: 'delete' }
  /** `summary` is a verb that takes the producer. `inherited`: its parents hand these fields down to it. */
  | { type: 'patch'; summary: string; patch: Record<string, unknown>; inherited?: boolean }
  /** By nothing that can be done to an object. */
  | { type: 'elsewhere'; summary: string; argv?: string[] };

/** What would make an object again, or another like it, if that were deleted. */
export interface Producer {
  /** For people. */
  name: string;
  /** Left out: it is not in the cluster. */
  ref?: Ref;
  /** Given when it may have a producer in turn. */
  object?: KubeObject;
  confidence: Confidence;
  evidence: Evidence;
  stop: Stop;
  /** It makes nothing until this happens. */
  idleUntil?: string;
}

export function producerIn(object: KubeObject): Pick<Producer, 'name' | 'ref' | 'object' | 'stop'> {
  return { name: describeObject(object), ref: refOf(object), object, stop: { type: 'delete' } };
}
