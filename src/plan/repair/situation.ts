// What the planner of a repair is told, besides the graph.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Repair } from '../../model/repair.ts';
import type { Note } from '../../model/report.ts';
import type { RecreateStep, Spared, Step } from '../../model/step.ts';

/** One target, as one look at the cluster shows it. */
export interface TargetState {
  state: 'absent' | 'unknown' | 'terminating' | 'alive';
  /** Absent once it has gone. */
  target?: KubeObject;
  diagnoses: readonly Diagnosis[];
}

export interface Situation {
  targets: readonly TargetState[];
  /** Those of all the targets. They are not merged, because a merged diagnosis has the chain of only one of its objects. */
  diagnoses: readonly Diagnosis[];
  options: ReleaseOptions;
  records: Records;
  history: History;
}

/** The releases that the user has asked for. */
export interface ReleaseOptions {
  force: boolean;
  finalizers: readonly string[];
  allowDataLoss?: boolean;
  /** Milliseconds for which a silent Helm counts as still at work. It shortens no controller's time. */
  stuckAfter?: number;
}

/** What a snapshot does not hold. The maps are keyed by `nameKey`. */
export interface Records {
  /** The journal's copies of missing dependencies. */
  removed: ReadonlyMap<string, Pick<RecreateStep, 'resource' | 'object' | 'location'>>;
  /** The replicas that the last `kubectl apply` of a workload asked for. */
  appliedReplicas: ReadonlyMap<string, number>;
  /** For the instances of a target CRD whose managedFields name a version that it no longer has. */
  migrations?: readonly Step[];
  /** By the UID of a Helm record, its content once its operation is marked as failed. */
  failedRevisions?: ReadonlyMap<string, string>;
}

/** What was done for an object. `indirect`: it waits for one that was treated, or was itself waited for. */
export type Treatment = Repair['type'] | 'indirect';

/** What this run has done so far. Times are in milliseconds. */
export interface History {
  /** How many times it has changed something, nudges aside. */
  changes: number;
  /** The `attemptKey` of each repair that was made. One that did not help, or was undone, is not made again. */
  tried: ReadonlySet<string>;
  /** By UID. */
  treated: ReadonlyMap<string, Treatment>;
  /** For each UID, the value of `changes` at its last nudge. */
  nudged: ReadonlyMap<string, number>;
  /** Since the diagnosis last changed, or something was done. */
  quietFor: number;
  /** It has begun to wait since the last change. */
  isWaiting: boolean;
  /** The wait for the effect of the last change has run out. */
  isOverdue: boolean;
}

/** One repair's part in a plan. */
export interface Contribution {
  steps?: Step[];
  /** Waits that follow `steps`, and what may be done only once they have succeeded. */
  checks?: Step[];
  spared?: Spared[];
  /** The diagnosis will outlast these steps. */
  isPartial?: boolean;
  warnings?: Note[];
}
