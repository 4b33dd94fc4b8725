import { checkedIn } from '../../diagnose/checked.ts';
import { scan as diagnoseAll, type ScanOptions } from '../../diagnose/diagnose.ts';
import { helmWarnings } from '../../diagnose/helm/scan-warnings.ts';
import { weighGaps } from '../../diagnose/relevance.ts';
import { standingCaps, unjudgedDeletions } from '../../diagnose/scan-warnings.ts';
import { isNowhere } from '../../diagnose/target.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { builtin } from '../../model/builtins.ts';
import { isProblem } from '../../model/causes.ts';
import { refTo } from '../../model/ref.ts';
import type { Report } from '../../model/report.ts';
import { NotFoundError } from '../../read/inspector.ts';
import { publish } from '../../report/publish.ts';
import { draftOf } from '../findings.ts';
import type { Observer } from '../host.ts';
import { type SourceRequest, withSource } from '../source.ts';

export interface ScanRequest extends SourceRequest, Pick<ScanOptions, 'namespace' | 'stuckAfter' | 'atAnyAge'> {
  /** Judges only the objects with these labels. */
  selector?: string;
}

/** Finds everything that is stuck, orphaned or piling up, in the cluster or in one namespace. */
export async function scan(request: ScanRequest, host: Observer): Promise<Report> {
  const { namespace, stuckAfter, atAnyAge, selector } = request;
  const filter = selector === undefined ? undefined : parseSelector(selector);
  const options = { namespace, stuckAfter, atAnyAge, filter };
  return withSource(request, host, async ({ inspector }) => {
    const outcome = await inspector.ask((graph) => diagnoseAll(graph, options));
    const { graph, result } = outcome;
    if (namespace !== undefined && isNowhere(graph, namespace))
      throw new NotFoundError(`Namespace ${namespace}`, inspector);
    const warnings = [
      ...graph.snapshot.lacks.warnings,
      ...unjudgedDeletions(graph, result, options),
      ...standingCaps(graph, options),
      ...helmWarnings(graph, options),
    ];
    const subjects = namespace === undefined ? [] : [refTo(builtin.namespace, namespace)];
    const gaps = weighGaps(graph, outcome.gaps, subjects, result);
    const checked = result.some(isProblem)
      ? undefined
      : checkedIn(graph, namespace === undefined ? undefined : refTo(builtin.namespace, namespace));
    return publish({ ...(await draftOf(outcome)), gaps, warnings, checked }, request.connectionArgs);
  });
}
