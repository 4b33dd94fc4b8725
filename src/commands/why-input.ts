import { scan } from '../diagnose/diagnose.ts';
import { isUndecided, lookAt } from '../diagnose/pasted/excerpts.ts';
import { findingsInReleases } from '../diagnose/pasted/releases.ts';
import { withoutStandIns, withoutUnknownGroup } from '../diagnose/pasted/stand-ins.ts';
import { findingsInStatements } from '../diagnose/pasted/statements.ts';
import type { Graph } from '../graph/graph.ts';
import { UNNAMED } from '../model/excerpt.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeKinds, describeRef, refOf } from '../model/ref.ts';
import type { Finding, Note, Report } from '../model/report.ts';
import { publish } from '../report/publish.ts';
import { draftOf } from './findings.ts';
import type { Observer } from './host.ts';
import { withSource } from './source.ts';
import type { WhyRequest } from './why.ts';

/** Explains whatever some files show to be stuck: objects, descriptions, tables, errors and logs, among any prose. */
export function whyInput(request: Omit<WhyRequest, 'target'>, host: Observer): Promise<Report> {
  const { namespace, stuckAfter } = request;
  return withSource({ ...request, target: [] }, host, async ({ inspector }) => {
    // A table may not say which namespace it is of.
    const filter = ({ metadata }: KubeObject): boolean => (metadata.namespace ?? namespace) === namespace;
    const scope = namespace && inspector.snapshot.pasted?.excerpts.size ? { filter } : { namespace };
    const outcome = await inspector.ask((graph) => scan(graph, { ...scope, stuckAfter, atAnyAge: true }));
    const { graph } = outcome;
    const { pasted } = graph.snapshot;
    const draft = await draftOf(outcome);
    const leaving = graph.snapshot.allEntries().flatMap(({ object }) => (isTerminating(object) ? object : []));
    const known = [...draft.findings, ...findingsInReleases(pasted?.releases ?? [])];
    const said = findingsInStatements(graph, leaving).filter((finding) => isNews(finding, known));
    const findings = [...known, ...said.map(withoutStandIns)];
    // What could not be read may have been the very thing that is stuck.
    if (findings.length === 0 && pasted?.damage[0]) throw pasted.damage[0];
    findings.sort((a, b) => Number(a.cause === 'unknown') - Number(b.cause === 'unknown'));
    const warnings = [...(draft.warnings ?? []), ...(findings.length === 0 ? whatIsLeftOpen(graph) : [])];
    // With no object to ask about, the rules missed nothing.
    const hasObjects = graph.snapshot.allEntries().length > 0;
    const gaps = draft.gaps
      .filter(({ type }) => hasObjects || type !== 'unread')
      .map((gap) => ({ ...gap, resource: withoutUnknownGroup(gap.resource) }));
    return publish({ ...draft, findings, gaps, warnings }, request.connectionArgs);
  });
}

function isNews({ cause, culprit }: Finding, known: readonly Finding[]): boolean {
  if (cause === 'unknown') return known.length === 0;
  const blamed = known.flatMap((it) => [it.object, it.culprit ?? [], it.chain ?? []].flat()).map(describeRef);
  return !culprit || !blamed.includes(describeRef(culprit));
}

function whatIsLeftOpen(graph: Graph): Note[] {
  const release = graph.snapshot.pasted?.releases.at(-1);
  if (release?.status === 'failed')
    return [`The last operation on Helm release ${release.name ?? UNNAMED} failed. It has ended, and blocks no other.`];
  const objects = graph.snapshot.storedObjects().filter((object) => isUndecided(graph, object));
  const [first] = objects;
  if (!first) return [];
  const alike = objects.filter(({ kind }) => kind === first.kind);
  const namespace = alike.every((it) => it.metadata.namespace === first.metadata.namespace)
    ? first.metadata.namespace
    : undefined;
  const text = `The input does not show whether anyone has deleted ${describeKinds(objects)}. To see`;
  const { argv = [] } = lookAt(graph, { ...refOf(first), namespace, ...(alike.length > 1 && { name: UNNAMED }) });
  return [{ text, argv }];
}
