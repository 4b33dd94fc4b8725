import { definitionOf } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { backendOf, serviceAt } from '../../graph/webhooks.ts';
import { builtin } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, refTo } from '../../model/ref.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { Evidence } from '../../model/report.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../../snapshot/kinds.ts';
import type { Read } from '../../snapshot/reads.ts';
import { kubectl, kubectlPatch, quote } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';

/** The kinds whose stored objects could not be listed, in a namespace or at all. `victim` is what waits for them. */
export function conversionsFailing(
  graph: Graph,
  resources: readonly Resource[],
  namespace?: string,
  victim?: KubeObject,
): Verdict[] {
  return resources
    .filter(({ group }) => !isBuiltInGroup(group))
    .flatMap((resource) => {
      const read: Read = { op: 'list', kind: kindKey(resource), namespace, whole: false };
      const answer = graph.snapshot.answerTo(read) ?? graph.snapshot.answerTo({ ...read, namespace: undefined });
      const message = (answer?.detour ?? answer?.failure)?.message ?? '';
      if (!answer || !isConversionFailure(message)) return [];
      if (answer.read.namespace !== namespace && !holdsAny(graph, read, answer.detour !== undefined)) return [];
      const object = victim ?? definitionOf(graph, resource);
      return object ? [conversionFailing(graph, resource, object, { source: 'read', text: quote(message) })] : [];
    });
}

/** A failure of the whole cluster's list concerns only the namespaces that have such objects. */
function holdsAny(graph: Graph, read: Read & { kind: string }, wasReadable: boolean): boolean {
  if (wasReadable) return graph.snapshot.entries(read.kind, read.namespace).length > 0;
  return isConversionFailure(graph.ask(read)?.failure?.message ?? '');
}

export function conversionFailing(graph: Graph, resource: Resource, object: KubeObject, failure: Evidence): Verdict {
  const culprit = refTo(builtin.crd, resourceName(resource));
  const service = serviceAt(definitionOf(graph, resource, true), 'spec.conversion.webhook.clientConfig.service');
  const isUninstalled = service && backendOf(graph, service).state === 'uninstalled';
  const advice: Advice[] = /webhook/.test(failure.text)
    ? [
        { summary: `Bring the conversion webhook back${service ? `, behind ${describeRef(service)}` : ''}.` },
        {
          summary: `As a last resort, if every ${resource.kind} in the cluster is to be discarded, turn conversion off.`,
          argv: kubectlPatch(graph, culprit, { spec: { conversion: { strategy: 'None', webhook: null } } }),
          leaks: ['no field is converted, so controllers may misread these objects, and a write may drop fields'],
        },
      ]
    : [
        {
          summary:
            'Add the old version back to the CRD, migrate or delete the objects stored in it, and only then remove it.',
          argv: kubectl(graph, 'edit', culprit),
        },
      ];
  return {
    cause: 'conversion-failing',
    confidence: 'certain',
    summarise: (what) =>
      `Stored ${resourceName(resource)} cannot be converted, which ${object.metadata.deletionTimestamp ? `blocks the deletion of ${what}` : 'blocks their use and their deletion'}`,
    objects: [object],
    culprit,
    evidence: [failure, ...(isUninstalled ? [evidenceAbout(service, 'is gone or going', 'object')] : [])],
    advice,
  };
}
