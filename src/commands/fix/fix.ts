import { UsageError } from '../../model/errors.ts';
import { describeRef } from '../../model/ref.ts';
import { supplyLogs } from '../../read/offline.ts';
import { resolveTargets } from '../../read/targets.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { unfinishedOperations } from '../recreate.ts';
import { checkNotBlank } from '../usage.ts';
import { keep } from './keep.ts';
import { Repairer } from './repair.ts';

export interface FixRequest extends ChangeRequest {
  /** `TYPE/NAME`, or `TYPE` and `NAME`. */
  target: string[];
  namespace?: string;
  /** Also release finalizers whose controller is proven gone, unless data is at stake. */
  force?: boolean;
  /** Also release these finalizers in the target's chain. */
  finalizers?: string[];
  /** Rescue the target from its deletion instead. */
  keep?: boolean;
  /** Files of controllers' logs, to add to the evidence. */
  logs?: string[];
}

/** Makes the least damaging repair of what `why` finds. */
export function fix(request: FixRequest, host: Host): Promise<ChangeResult> {
  const { force = false, finalizers = [], allowDataLoss } = request;
  checkNotBlank({ finalizer: finalizers });
  // Whoever names a release has decided to let the object go after all.
  const isReleasing = force || finalizers.length > 0;
  if (request.keep && isReleasing)
    throw new UsageError('a rescue releases no finalizer for good; ask for one or the other');
  return changing('fix', request, host, async (change) => {
    const { snapshot } = await change.inspect();
    const { namespace = change.client.destination.namespace } = request;
    const [target, ...others] = resolveTargets(snapshot.kinds, request.target, namespace);
    if (!target || others.length > 0) throw new UsageError('fix takes one object; name its namespace to repair many');
    await supplyLogs(snapshot, request.logs ?? [], request.stdin);
    if (request.keep) return keep(change, target);
    if (!isReleasing && (await unfinishedOperations(change, 'keep', [target.ref])).length > 0)
      throw new UsageError(`a rescue of ${describeRef(target.ref)} was cut short; finish it with --keep`);
    return new Repairer(change, target.ref, { force, finalizers, allowDataLoss }, snapshot.suppliedLogs).run();
  });
}
