import { builtin, isKind, POLICY_KINDS } from '../model/builtins.ts';
import { type Fields, isRecord, recordsAt, stringAt, stringsAt, valueAt } from '../model/fields.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeRef, hasSameName, type Ref, refTo } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import { possibleBackends } from './backend-proof.ts';
import { definitionOf, namespaceState } from './contents.ts';
import type { Graph } from './graph.ts';
import { hasLabels, matchesSelector } from './selectors.ts';
import { podLabelsOf, workloadsOf } from './workloads.ts';

export interface AdmissionWebhook {
  configuration: KubeObject;
  name: string;
  definition: Fields;
  /** Left out for a webhook that is called by URL. */
  service?: Ref;
}

/** No webhook is called for these, so that a broken one can always be removed. */
const EXEMPT = [builtin.validatingWebhook, builtin.mutatingWebhook, ...POLICY_KINDS];

export function webhooksOf(graph: Graph): { webhooks: AdmissionWebhook[]; trust?: Confidence } {
  return graph.memo(webhooksOf, '', () => {
    const { objects, trust } = graph.listAll([builtin.mutatingWebhook, builtin.validatingWebhook], { whole: true });
    const webhooks = objects.flatMap((configuration) =>
      recordsAt(configuration, 'webhooks').map((definition) => ({
        configuration,
        definition,
        name: stringAt(definition, 'name') ?? '',
        service: serviceAt(definition, 'clientConfig.service'),
      })),
    );
    return { webhooks, trust };
  });
}

export function serviceAt(root: unknown, path: string): Ref | undefined {
  const name = stringAt(root, `${path}.name`);
  return name ? refTo(builtin.service, name, stringAt(root, `${path}.namespace`)) : undefined;
}

/** Whether the webhook's rules and selectors take in this operation. Match conditions are not evaluated. */
export function intercepts(
  graph: Graph,
  { definition }: AdmissionWebhook,
  operation: 'UPDATE' | 'DELETE',
  object: KubeObject,
): boolean {
  const resource = graph.resourceOf(object);
  if (!resource || isKind(object, ...EXEMPT)) return false;
  const rules = recordsAt(definition, 'rules').filter((rule) => covers(rule, operation, resource));
  if (!rules.some((rule) => coversVersion(graph, rule, definition.matchPolicy === 'Exact', resource))) return false;
  if (!matchesSelector(object.metadata.labels, definition.objectSelector)) return false;
  const { namespace } = object.metadata;
  if (!namespace)
    return resource.kind !== 'Namespace' || matchesSelector(object.metadata.labels, definition.namespaceSelector);
  const home = graph.get(refTo(builtin.namespace, namespace));
  return !home || matchesSelector(home.metadata.labels, definition.namespaceSelector);
}

/** Whether any webhook or policy may have a say in updates of the kind, whatever its selectors. Undefined: not known. */
export function mayAdmitUpdatesOf(graph: Graph, resource: Resource): boolean | undefined {
  const { webhooks, trust } = webhooksOf(graph);
  const policies = graph.listAll([builtin.admissionPolicy, builtin.mutatingPolicy], { whole: true });
  const rules = [
    ...webhooks.flatMap(({ definition }) => recordsAt(definition, 'rules')),
    ...policies.objects.flatMap((policy) => recordsAt(policy, 'spec.matchConstraints.resourceRules')),
  ];
  return rules.some((rule) => covers(rule, 'UPDATE', resource)) || (trust && policies.trust ? false : undefined);
}

/** Those of every webhook, policy and binding that picks objects by their labels. */
export function objectSelectorsIn(graph: Graph): Fields[] {
  const policies = graph.listAll(POLICY_KINDS, { whole: true }).objects;
  return [
    ...webhooksOf(graph).webhooks.map(({ definition }) => definition),
    ...policies.map((policy) => valueAt(policy, 'spec.matchConstraints') ?? valueAt(policy, 'spec.matchResources')),
  ]
    .map((match) => valueAt(match, 'objectSelector'))
    .filter(isRecord)
    .filter((selector) => Object.keys(selector).length > 0);
}

function covers(rule: Fields, operation: string, { group, plural, namespaced }: Resource): boolean {
  const has = (field: string, wanted: string): boolean =>
    stringsAt(rule, field).some((value) => [wanted, `${wanted}/*`, '*', '*/*'].includes(value));
  const isInScope = rule.scope !== (namespaced ? 'Cluster' : 'Namespaced');
  return isInScope && has('operations', operation) && has('apiGroups', group) && has('resources', plural);
}

/**
 * A controller may write at any served version. Unless the match is exact, a request also counts as one for each
 * version that the kind's CRD lists, served or not.
 */
function coversVersion(graph: Graph, rule: Fields, isExact: boolean, resource: ServedResource): boolean {
  const wanted = stringsAt(rule, 'apiVersions');
  if (wanted.includes('*') || resource.versions.some((version) => wanted.includes(version))) return true;
  // A dump shows only the versions that its objects happen to have.
  if (!wanted.every((version) => graph.kinds.isUnserved(kindKey(resource), version))) return true;
  if (isExact || isBuiltInGroup(resource.group)) return false;
  const crd = definitionOf(graph, resource, true);
  return !crd || recordsAt(crd, 'spec.versions').some(({ name }) => wanted.includes(String(name)));
}

export type Backend =
  /** It will not come back by itself: its Service and program are gone, or are going with their namespace. */
  | { state: 'uninstalled' }
  /** Only its Service is known to be gone. `workloads` could be its program; with none, they could not all be read. */
  | { state: 'no-service'; workloads: KubeObject[] }
  | { state: 'installed'; workloads: KubeObject[] }
  | { state: 'unknown' };

/** What stands behind the Service of a webhook or an APIService. */
export function backendOf(graph: Graph, service: Ref): Backend {
  return graph.memo(backendOf, describeRef(service), (): Backend => {
    const found = graph.find(service, { whole: true });
    if (found.state === 'unknown') return found;
    const home = namespaceState(graph, service.namespace ?? '');
    if (home === 'terminating' || (home === 'absent' && found.state === 'absent')) return { state: 'uninstalled' };
    if (found.state === 'present' && !isTerminating(found.object))
      return { state: 'installed', workloads: selectedBy(graph, found.object) };

    const related = (): KubeObject[] => callersOf(graph, service).concat(found.state === 'present' ? found.object : []);
    const { objects: workloads, trust } = possibleBackends(graph, service, related);
    return trust && workloads.length === 0 ? { state: 'uninstalled' } : { state: 'no-service', workloads };
  });
}

function selectedBy(graph: Graph, service: KubeObject): KubeObject[] {
  const selector = valueAt(service, 'spec.selector');
  return workloadsOf(graph)
    .objects.filter(({ metadata }) => metadata.namespace === service.metadata.namespace)
    .filter((workload) => isRecord(selector) && hasLabels(podLabelsOf(workload), selector));
}

function callersOf(graph: Graph, backend: Ref): KubeObject[] {
  const isIt = (called: Ref | undefined): boolean => hasSameName(called, backend);
  const apiServices = graph.list(builtin.apiService, { whole: true }).objects;
  return [
    ...webhooksOf(graph).webhooks.flatMap(({ configuration, service }) => (isIt(service) ? configuration : [])),
    ...apiServices.filter((apiService) => isIt(serviceAt(apiService, 'spec.service'))),
  ];
}
