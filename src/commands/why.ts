import { lookAhead } from '../diagnose/look-ahead.ts';
import { plainRef } from '../diagnose/pasted/stand-ins.ts';
import { weighGaps } from '../diagnose/relevance.ts';
import { diagnoseTarget } from '../diagnose/target.ts';
import { UsageError } from '../model/errors.ts';
import { isTerminating } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import type { Inspector } from '../read/inspector.ts';
import { locate, resolveTargets } from '../read/targets.ts';
import { publish } from '../report/publish.ts';
import { draftOf } from './findings.ts';
import { whyHelmRelease } from './helm-release.ts';
import type { Observer } from './host.ts';
import { type SourceRequest, withSource } from './source.ts';
import { expectInquest, type RecordsRequest } from './who-deleted.ts';
import { whyAbsent, whyKindless, withOrigins } from './why-origins.ts';

export interface WhyRequest extends SourceRequest, RecordsRequest {
  /** `TYPE/NAME`, or `TYPE` and `NAME`. */
  target: string[];
  namespace?: string;
  /** The name of a Helm release whose records are in `namespace`, in place of a target. */
  helmRelease?: string;
  /** Milliseconds for which a silent controller counts as still at work. */
  stuckAfter?: number;
}

/** Follows the chain from one object to its root causes. */
export function why(request: WhyRequest, host: Observer): Promise<Report> {
  return withSource(request, host, async ({ inspector, namespace }) => {
    if (request.helmRelease !== undefined)
      return publish(await whyHelmRelease(inspector, request, request.namespace || namespace), request.connectionArgs);
    const { snapshot } = inspector;
    const inquiry = { ...request, inspector, signal: host.signal };
    const kindless = await whyKindless(inquiry, request.target, request.namespace || namespace);
    if (kindless) return publish(kindless, request.connectionArgs);
    const [asked, ...others] = resolveTargets(snapshot.kinds, request.target, request.namespace || namespace);
    if (!asked || others.length > 0) throw new UsageError('why takes one object; use scan for many');
    const ref = locate(snapshot, asked);
    await readAhead(inspector, ref);
    const { result, ...outcome } = await inspector.ask((graph) => diagnoseTarget(graph, ref, request.stuckAfter));
    if (!result) return publish(await whyAbsent(inquiry, ref), request.connectionArgs);
    const found = outcome.graph.get(ref);
    const target = plainRef(found ? refOf(found) : ref);
    const gaps = weighGaps(outcome.graph, outcome.gaps, [ref], result);
    const draft = { ...(await draftOf({ ...outcome, result })), gaps, target };
    return publish(await withOrigins(inquiry, draft, ref, found), request.connectionArgs);
  });
}

/** The target comes first and alone: it shows how far the server is, and what else is worth asking for. */
async function readAhead(inspector: Inspector, ref: Ref): Promise<void> {
  const { result: live } = await inspector.ask((graph) => graph.get(ref, { whole: true }));
  if (!live || !isTerminating(live)) return;
  inspector.expect((graph) => lookAhead(graph, live));
  inspector.expect((graph) => expectInquest(graph, live));
}
