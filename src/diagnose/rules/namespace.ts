import { everything } from '../../graph/contents.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { conditionsOf } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { refTo } from '../../model/ref.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { Evidence } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';
import { quote } from '../advice.ts';
import type { Case } from '../case.ts';
import { type Blocker, isVerdict, type Verdict } from '../diagnosis.ts';
import { awaitingKubernetes, unexplained } from '../progress.ts';
import { apisUnavailable } from './api-unavailable.ts';
import { conversionFailing, conversionsFailing } from './conversion-failing.ts';
import { refusalIn } from './webhook-blocking.ts';

/** What keeps the namespace controller from finishing. The content is listed, because the conditions can be wrong. */
export function namespaceContent(subject: Case): Blocker[] {
  const { graph, object } = subject;
  const { name } = object.metadata;
  const content = everything(graph, name);
  const pods = content.objects.filter((item) => isKind(item, builtin.pod));
  const namespaced = graph.kinds.stored.filter((resource) => resource.namespaced);
  const blockers: Blocker[] = [
    ...apisUnavailable(graph, object),
    ...conversionsFailing(graph, namespaced, name, object),
  ];
  // Nothing else is deleted while a Pod exists. The rest is still examined, to tell what will block next.
  if (content.objects.length > 0)
    blockers.push({ waitsFor: [...pods, ...content.objects.filter((item) => !isKind(item, builtin.pod))] });

  const hints = problemsReported(graph.whole(object));
  const causes = new Set(blockers.filter(isVerdict).map(({ cause }) => cause));
  const isOutOfSight = !content.trust || !graph.list(builtin.apiService, { whole: true }).trust;
  if (isOutOfSight)
    blockers.push(
      ...hints.flatMap((hint) => fromCondition(subject, hint) ?? []).filter(({ cause }) => !causes.has(cause)),
    );
  if (blockers.some(isVerdict) || content.objects.some(isTerminating) || (content.trust && content.objects.length > 0))
    return blockers;
  return [
    ...blockers,
    content.trust && hints.length === 0
      ? awaitingKubernetes(subject, 'the namespace controller', 'finalize it')
      : unseen(subject, hints, Boolean(content.trust)),
  ];
}

function problemsReported(namespace: KubeObject | undefined): Evidence[] {
  return (namespace ? conditionsOf(namespace) : [])
    .filter(({ status }) => status === 'True')
    .map(({ type, message }) => ({ source: 'condition', text: `${type}: ${quote(message ?? '')}` }));
}

function fromCondition({ graph, object }: Case, hint: Evidence): Verdict | undefined {
  const [, group, version] = /list of server APIs: ([\w.-]+)\/(\w+):/.exec(hint.text) ?? [];
  if (group) {
    const culprit = refTo(builtin.apiService, `${version}.${group}`);
    return {
      cause: 'api-unavailable',
      confidence: 'likely',
      summarise: (what) => `The deletion of ${what} waits for APIService ${culprit.name}, which is down`,
      objects: [object],
      culprit,
      evidence: [hint],
      advice: [
        {
          summary: 'Repair its backend or, if that was uninstalled, remove the APIService.',
          argv: ['kubectl', 'describe', 'apiservice', culprit.name],
        },
      ],
    };
  }
  const [, kindGroup = '', kind = ''] = /webhook for ([\w.-]+)\/\w+, Kind=(\w+)/.exec(hint.text) ?? [];
  if (kind && isConversionFailure(hint.text)) {
    const guess = { group: kindGroup, version: '', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
    const resource = graph.kinds.get(`${kind}.${kindGroup}`) ?? guess;
    return { ...conversionFailing(graph, resource, object, hint), confidence: 'likely' };
  }
  return refusalIn({ graph, object }, hint.text, hint, 'likely');
}

function unseen(subject: Case, hints: Evidence[], isEmpty: boolean): Verdict {
  const { name } = subject.object.metadata;
  if (isEmpty) {
    const verdict = awaitingKubernetes(subject, 'the namespace controller', 'notice that it is empty now');
    return {
      ...verdict,
      evidence: [...hints.map((hint) => ({ ...hint, text: `at its last pass, ${hint.text}` })), ...verdict.evidence],
    };
  }
  const text = hints.map((hint) => hint.text).join('\n');
  const kinds = [...text.matchAll(/([\w.-]+?)\.? has \d+ resource instances/g)].map(([, kind = '']) => kind);
  const finalizers = [...text.matchAll(/(\S+) in \d+ resource instances/g)].map(([, finalizer = '']) => finalizer);
  const held = finalizers.length > 0 ? `, held by ${listed(finalizers)}` : '';
  const argv =
    kinds.length > 0
      ? ['kubectl', 'get', kinds.join(','), '-n', name, '-o', 'yaml', '--show-managed-fields']
      : undefined;
  const advice = [
    { summary: 'Look again with its content in view: with more rights, or with these objects in the dump.', argv },
  ];
  const problem =
    kinds.length > 0 ? `it reports that ${listed(kinds)} remain${held}` : 'what holds it could not be read';
  const finalizer = finalizers.length === 1 ? finalizers[0] : undefined;
  return unexplained(subject, problem, { evidence: hints, advice, finalizer });
}
