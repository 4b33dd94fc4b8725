import { dismissed } from '../../diagnose/relevance.ts';
import { UsageError } from '../../model/errors.ts';
import { describeObject } from '../../model/ref.ts';
import { supplyLogs } from '../../read/offline.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { unfinishedOperations } from '../recreate.ts';
import { checkNotBlank } from '../usage.ts';
import { checkHelmChoices, fixHelmRelease, type HelmFixChoices } from './helm-release.ts';
import { keep } from './keep.ts';
import { Repairer } from './repair.ts';
import { checkTargets, type FixTargets, isByName, namedTargets, selectTargets } from './targets.ts';

export interface FixRequest extends ChangeRequest, FixTargets, HelmFixChoices {
  /** Also release finalizers whose controller is proven gone, unless data is at stake. */
  force?: boolean;
  /** Also release these finalizers in the targets' chains. */
  finalizers?: string[];
  /** Rescue the target from its deletion instead. */
  keep?: boolean;
  /** Files of controllers' logs, to add to the evidence. */
  logs?: string[];
}

/** Makes the least damaging repair of what `why` finds. */
export function fix(request: FixRequest, host: Host): Promise<ChangeResult> {
  const { force = false, finalizers = [], allowDataLoss, stuckAfter } = request;
  checkHelmChoices(request);
  if (request.helmRelease === undefined) checkTargets(request);
  checkNotBlank({ finalizer: finalizers });
  // Whoever names a release has decided to let the object go after all.
  const isReleasing = force || finalizers.length > 0;
  if (request.keep && isReleasing)
    throw new UsageError('a rescue releases no finalizer for good; ask for one or the other');
  return changing('fix', request, host, async (change) => {
    const inspector = await change.inspect();
    const { snapshot } = inspector;
    const { namespace = change.client.destination.namespace } = request;
    await supplyLogs(snapshot, request.logs ?? [], request.stdin);
    if (request.helmRelease !== undefined) return fixHelmRelease(change, request, inspector);
    if (request.keep) {
      const [target, ...others] = isByName(request)
        ? namedTargets(snapshot.kinds, request.target ?? [], namespace)
        : [];
      if (!target || others.length > 0) throw new UsageError('--keep takes one object, by name');
      return keep(change, target);
    }
    const { result: selection, gaps } = await inspector.ask((graph) => selectTargets(graph, request, namespace));
    const { refs, isComplete: verified, warnings } = selection;
    change.report.gaps.push(...(verified ? gaps.map(dismissed) : gaps));
    const nothing = verified ? ['Nothing was selected that needs a repair.'] : [];
    if (refs.length === 0) return { verified, warnings: [...nothing, ...warnings] };
    const [rescue] = isReleasing ? [] : await unfinishedOperations(change, 'keep', refs);
    if (rescue)
      throw new UsageError(`a rescue of ${describeObject(rescue.object)} was cut short; finish it with --keep`);
    const options = { force, finalizers, allowDataLoss, stuckAfter };
    const conclusion = await new Repairer(change, refs, options, snapshot.suppliedLogs).run();
    return conclusion && { ...conclusion, verified, warnings: [...(conclusion.warnings ?? []), ...warnings] };
  });
}
