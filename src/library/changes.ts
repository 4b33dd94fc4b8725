import { type ApplyRequest, apply } from '../commands/apply/apply.ts';
import type { KubeClient } from '../commands/connect.ts';
import { type DeleteRequest, deleteObjects } from '../commands/delete/delete.ts';
import { type FixRequest, fix } from '../commands/fix/fix.ts';
import { type RestoreRequest, restore } from '../commands/restore/restore.ts';
import { type SweepRequest, sweep } from '../commands/sweep/sweep.ts';
import { toJson } from '../model/exact-json.ts';
import type { Manifest } from '../model/object.ts';
import { type OptionsOf, type Plan, planOf } from './plan.ts';

export type DeleteOptions = OptionsOf<DeleteRequest, 'targets'>;
export type FixOptions = OptionsOf<FixRequest, 'target'>;
export type SweepOptions = OptionsOf<SweepRequest>;
export type ApplyOptions = OptionsOf<
  ApplyRequest,
  'objects' | 'filename' | 'recursive' | 'kustomize' | 'onlyAskToRemove'
>;
export type RestoreOptions = OptionsOf<RestoreRequest>;

/** Plans an ordered teardown of targets written `TYPE/NAME`. One that is already gone is no error. */
export function planDelete(client: KubeClient, targets: string[], options: DeleteOptions = {}): Promise<Plan> {
  return planOf(deleteObjects, client, { ignoreNotFound: true, ...options, targets });
}

/** Plans the least damaging repair of one or several targets written `TYPE/NAME`. */
export function planFix(client: KubeClient, target: string | string[], options: FixOptions = {}): Promise<Plan> {
  return planOf(fix, client, { ...options, target: [target].flat() });
}

/** Plans the removal of orphans or runaway copies, in `namespace` or else in the whole cluster. */
export function planSweep(client: KubeClient, options: SweepOptions = {}): Promise<Plan> {
  return planOf(sweep, client, options);
}

/** Plans to bring back what a run of the journal removed. */
export function planRestore(client: KubeClient, options: RestoreOptions = {}): Promise<Plan> {
  return planOf(restore, client, options);
}

/** Dry-runs a set of objects, and plans their server-side apply. */
export function planApply(client: KubeClient, objects: readonly Manifest[], options: ApplyOptions = {}): Promise<Plan> {
  // A copy, so that what is executed is what was planned.
  return planOf(apply, client, { ...options, objects: toJson(objects) });
}
