import type { Graph } from '../../graph/graph.ts';
import { backendOf, serviceAt } from '../../graph/webhooks.ts';
import { builtin } from '../../model/builtins.ts';
import { conditionOf } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, type Ref, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { kubectl, quote } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { describeMissingService } from '../missing-service.ts';

/** Each APIService that is down. Any one of them holds every terminating namespace, such as `victim`. */
export function apisUnavailable(graph: Graph, victim?: KubeObject): Verdict[] {
  return graph.list(builtin.apiService, { whole: true }).objects.flatMap((apiService): Verdict | [] => {
    const available = conditionOf(apiService, 'Available');
    const service = serviceAt(apiService, 'spec.service');
    if (available?.status !== 'False' || !service) return [];
    const culprit = refOf(apiService);
    const { state, evidence, advice } = describeBackend(graph, culprit, service);
    const text = `Available=False (${available.reason}): ${quote(available.message ?? '')}`;
    return {
      cause: 'api-unavailable',
      confidence: 'certain',
      summarise: (what) =>
        victim
          ? `The deletion of ${what} waits for APIService ${culprit.name}, ${state}`
          : `No namespace can be deleted because of ${what}, ${state}`,
      objects: [victim ?? apiService],
      culprit,
      evidence: [{ source: 'condition', text, object: culprit }, ...evidence],
      advice: [advice],
    };
  });
}

function describeBackend(
  graph: Graph,
  apiService: Ref,
  service: Ref,
): { state: string; evidence: Evidence[]; advice: Advice } {
  const backend = backendOf(graph, service);
  const backendIs = (state: string): Evidence[] => [
    { source: 'object', text: `the backend behind ${describeRef(service)} is ${state}`, object: service },
  ];
  if (backend.state === 'uninstalled') {
    const summary = 'Remove the APIService, which has outlived its backend.';
    const advice: Advice = { summary, repair: { type: 'remove-api-service', apiService } };
    return { state: 'whose backend was uninstalled', evidence: backendIs('gone or going'), advice };
  }
  const [workload] = 'workloads' in backend ? backend.workloads : [];
  if (backend.state === 'no-service') {
    const summary =
      'Bring the Service back. Or, if you know that its backend was uninstalled, remove the APIService yourself.';
    const evidence = [describeMissingService(service, backend.workloads)];
    const argv = kubectl(graph, 'describe', workload ? refOf(workload) : apiService);
    return { state: 'whose Service is gone', evidence, advice: { summary, argv } };
  }
  const advice = {
    summary: 'Repair the backend. Removing the APIService would hide its objects from the cleanup.',
    argv: kubectl(graph, 'describe', workload ? refOf(workload) : service),
  };
  const evidence = backend.state === 'installed' ? backendIs('still installed') : [];
  return { state: 'which is down', evidence, advice };
}
