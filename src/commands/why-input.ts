import { namespaceArgs } from '../diagnose/advice.ts';
import { scan } from '../diagnose/diagnose.ts';
import { isUndecided, lookAt } from '../diagnose/pasted/excerpts.ts';
import { findingsInReleases } from '../diagnose/pasted/releases.ts';
import { withoutStandIns, withoutUnknownGroup } from '../diagnose/pasted/stand-ins.ts';
import { condensed, findingsInStatements } from '../diagnose/pasted/statements.ts';
import type { Graph } from '../graph/graph.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { UNNAMED } from '../model/excerpt.ts';
import type { KubeObject } from '../model/object.ts';
import { describeKinds, describeRef, groupKindOf, refOf } from '../model/ref.ts';
import type { Finding, Note, Report } from '../model/report.ts';
import { counted } from '../model/wording.ts';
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
    const known = [...draft.findings.map(withNextStep), ...findingsInReleases(pasted?.releases ?? [])];
    const said = findingsInStatements(graph, known).map(withoutStandIns);
    const vague = said.filter(({ cause }) => cause === 'unknown');
    const telling = said.filter((finding) => finding.cause !== 'unknown' && isNews(finding, known));
    // What names no cause is worth a finding only for want of a better.
    const hasBetter = known.length + telling.length > 0;
    const findings = [...known, ...condensed(hasBetter ? telling : vague)];
    // What could not be read may have been the very thing that is stuck.
    if (findings.length === 0 && pasted?.damage[0]) throw pasted.damage[0];
    findings.sort((a, b) => Number(a.cause === 'unknown') - Number(b.cause === 'unknown'));
    const notes = hasBetter ? passedOver(vague) : findings.length === 0 ? whatIsLeftOpen(graph) : [];
    const warnings = [...(draft.warnings ?? []), ...notes];
    // With no object to ask about, the rules missed nothing.
    const hasObjects = graph.snapshot.allEntries().length > 0;
    const gaps = draft.gaps
      .filter(({ type }) => hasObjects || type !== 'unread')
      .map((gap) => ({
        ...gap,
        resource: withoutUnknownGroup(gap.resource),
        // The input may well show some objects of that kind.
        ...(gap.type === 'unread' && { reason: 'the input has no full list' }),
      }));
    return publish({ ...draft, findings, gaps, warnings }, request.connectionArgs);
  });
}

/** The rules have no advice where they only lack a list, which on a cluster they would have read. */
function withNextStep(finding: Finding): Finding {
  if (finding.remedies.length > 0) return finding;
  const { object } = finding;
  const remedy = isKind(object, builtin.crd)
    ? {
        summary: 'This shows its instances. Add its output to the input.',
        argv: ['kubectl', 'get', object.name, '-A', '-o', 'yaml', '--show-managed-fields'],
      }
    : {
        summary: 'With access to the cluster, this reads the rest.',
        argv: [
          'unmoor',
          'why',
          `${groupKindOf(object).toLowerCase()}/${object.name}`,
          ...namespaceArgs(object.namespace),
        ],
      };
  return { ...finding, remedies: [remedy] };
}

function isNews({ culprit }: Finding, known: readonly Finding[]): boolean {
  const blamed = known.flatMap((it) => [it.object, it.culprit ?? [], it.chain ?? []].flat()).map(describeRef);
  return !culprit || !blamed.includes(describeRef(culprit));
}

function passedOver(vague: readonly Finding[]): Note[] {
  const example = vague[0]?.evidence[0]?.text;
  return example
    ? [`The input has ${counted(vague.length, 'more message')} of no known cause, such as "${example}"`]
    : [];
}

function whatIsLeftOpen(graph: Graph): Note[] {
  const release = graph.snapshot.pasted?.releases.at(-1);
  if (release?.status === 'failed')
    return [`The last operation on Helm release ${release.name ?? UNNAMED} failed. It has ended, and blocks no other.`];
  const objects = graph.snapshot.storedObjects().filter((object) => isUndecided(graph, object));
  const [first] = objects;
  if (graph.snapshot.suppliedLogs.length > 0 && graph.snapshot.allEntries().length === 0) {
    const text = 'The log shows no lasting failure, and a log cannot show that nothing is stuck. To see';
    return [{ text, argv: ['unmoor', 'scan', '--stuck-after=0s'] }];
  }
  if (!first) return [];
  const alike = objects.filter(({ kind }) => kind === first.kind);
  const namespace = alike.every((it) => it.metadata.namespace === first.metadata.namespace)
    ? first.metadata.namespace
    : undefined;
  const text = `The input does not show whether anyone has deleted ${describeKinds(objects)}. To see`;
  const { argv = [] } = lookAt(graph, { ...refOf(first), namespace, ...(alike.length > 1 && { name: UNNAMED }) });
  return [{ text, argv }];
}
