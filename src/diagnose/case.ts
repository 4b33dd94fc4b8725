import type { Graph } from '../graph/graph.ts';
import { MINUTE, SECOND } from '../model/duration.ts';
import type { KubeObject } from '../model/object.ts';

export const DEFAULT_STUCK_AFTER = 5 * MINUTE;

/** One object that ought to go away, and has not. */
export interface Case {
  graph: Graph;
  object: KubeObject;
  /** When its deletion was asked for or, if it has not been yet, that of the object that waits for it. */
  since: number;
  /** How long a deletion may take before silence counts against it. */
  stuckAfter: number;
}

/** A Pod's deletionTimestamp is the end of its grace period. */
export function deletionRequestedAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.deletionTimestamp ?? '') - (metadata.deletionGracePeriodSeconds ?? 0) * SECOND;
}

export function ageOf({ graph, since }: Case): number {
  return Math.max(0, graph.now - since);
}

/** The object as the diagnosis would see it if it were deleted now. */
export function caseOf(graph: Graph, object: KubeObject): Case {
  return { graph, object, since: deletionRequestedAt(object) || graph.now, stuckAfter: DEFAULT_STUCK_AFTER };
}
