import pLimit from 'p-limit';
import type { ConnectOptions } from '../../kube/api.ts';
import { listContexts } from '../../kube/connect.ts';
import { byImportance } from '../../model/causes.ts';
import { UnmoorError, UsageError } from '../../model/errors.ts';
import type { Report } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';

/** Each scan holds a cluster's metadata in memory, and may start a credential plugin. */
const AT_ONCE = 8;

/** One report on several clusters. One that cannot be reached is a gap, unless none can. */
export async function scanContexts(
  contexts: readonly string[],
  known: readonly string[],
  scanOne: (context: string) => Promise<Report>,
): Promise<Report> {
  const unknown = contexts.filter((context) => !known.includes(context));
  if (unknown.length > 0)
    throw new UsageError(`the kubeconfig has no context ${listed(unknown.map((name) => `"${name}"`))}`);
  if (contexts.length === 0) throw new UsageError('the kubeconfig has no contexts');

  const results = await pLimit(AT_ONCE).map(contexts, async (context) => ({
    context,
    result: await scanOne(context).catch(expected),
  }));
  const failures = results.flatMap(({ context, result }) =>
    result instanceof UnmoorError ? `${context}: ${result.message}` : [],
  );
  if (failures.length === results.length)
    throw new UnmoorError('connection', ['no cluster could be scanned', ...failures].join('\n'));
  const reports = results.map(({ context, result }) => tagged(context, result));
  const findings = reports.flatMap((report) => report.findings).sort((a, b) => byImportance(a.cause, b.cause));
  const warnings = reports.flatMap((report) => report.warnings ?? []);
  return {
    apiVersion: 'unmoor/v1',
    findings,
    gaps: reports.flatMap(({ gaps }) => gaps),
    ...(warnings.length > 0 && { warnings }),
    observedAt: reports.find(({ observedAt }) => observedAt)?.observedAt,
  };
}

/** A fault in the user's own files is the same for every cluster, and ends the scan. */
function expected(error: unknown): UnmoorError {
  if (error instanceof UnmoorError && error.code !== 'input') return error;
  throw error;
}

function tagged(
  context: string,
  result: Report | UnmoorError,
): Pick<Report, 'findings' | 'gaps' | 'warnings' | 'observedAt'> {
  if (result instanceof UnmoorError)
    return { findings: [], gaps: [{ resource: '*', type: 'failed', reason: result.message, context }] };
  return {
    ...result,
    findings: result.findings.map((finding) => ({ ...finding, context })),
    gaps: result.gaps.map((gap) => ({ ...gap, context })),
    warnings: result.warnings?.map((warning) => `[${context}] ${warning}`),
  };
}

export async function contextsIn(options: ConnectOptions): Promise<string[]> {
  return (await listContexts(options)).map(({ name }) => name);
}
