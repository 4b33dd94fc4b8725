import type { Graph } from '../../graph/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Rejection } from '../../model/rejection.ts';
import type { Resource } from '../../model/resource.ts';
import type { ApplyItem, ApplySettings, OwnerRepair } from '../../plan/apply/decision.ts';
import type { Applicant } from '../../plan/apply/refusals.ts';
import type { Inspector } from '../../read/inspector.ts';
import type { Change } from '../change.ts';
import type { DryRuns } from './dry-runs.ts';

/** What bore an object's name a moment ago. It is used only where the dry run then bears it out. */
export type Sighting = KubeObject | 'absent';

/** What the checks of one set's objects share. */
export interface SetCheck {
  change: Change;
  set: readonly ApplyItem[];
  settings: ApplySettings;
  /** The server's, and ours. They may quote a Secret, whose values the report hides. */
  warnings: Set<string>;
  /** The latest reading of what surrounds the set. */
  inspector: Inspector;
  /** The dry runs that are made once for many objects. */
  shared: Map<string, Promise<Rejection | undefined> | undefined>;
  comingTypes: ReadonlySet<string>;
  ask<T>(question: (graph: Graph) => T, options?: { mustKnow?: boolean }): Promise<T>;
}

/** One object while it is being checked. Its manifest has `repairs` made. */
export interface ObjectCheck extends Applicant {
  resource: Resource;
  repairs: OwnerRepair[];
  isResumed: boolean;
  dryRuns: DryRuns;
  preflight: SetCheck;
}

export type UpdateCheck = ObjectCheck & { live: KubeObject };
