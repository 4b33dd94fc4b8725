// Plain objects in the shapes that a server gives them, for case tables. graph.ts puts questions to them.
import { builtin } from '../../src/model/builtins.ts';
import { groupOf, refOf } from '../../src/model/ref.ts';
import { apiVersionOf } from '../../src/model/resource.ts';
import { pluralOf } from '../../src/model/wording.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const HOUR = 3600;
export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();

/** The made-up product of the tables. The catalogue knows nothing of it. */
export const GROUP = 'orchard.example.com';
export const FINALIZER = `${GROUP}/fell`;
export const TREES = { apiGroups: [GROUP], resources: ['trees'] };
export const EVERYTHING = { apiGroups: ['*'], resources: ['*'] };

const API_VERSIONS = {
  ...Object.fromEntries(Object.values(builtin).map((resource) => [resource.kind, apiVersionOf(resource)])),
  ReplicationController: 'v1',
};

/** `type` is a built-in kind, `Kind.group`, or else a kind of the orchard. `address` is `namespace/name`, or `name`. */
export function object(type, address, { metadata = {}, ...body } = {}) {
  const [kind, ...group] = type.split('.');
  const [name, namespace] = address.split('/').reverse();
  return {
    apiVersion: API_VERSIONS[type] ?? `${group.join('.') || GROUP}/v1`,
    kind,
    metadata: { name, namespace, uid: `${kind} ${address}`, creationTimestamp: ago(24 * HOUR), ...metadata },
    ...body,
  };
}

export function withMetadata(given, metadata) {
  return { ...given, metadata: { ...given.metadata, ...metadata } };
}

/** The object, `age` seconds after its deletion was asked for. */
export function deleted(given, finalizers = given.metadata.finalizers, age = HOUR) {
  return withMetadata(given, { finalizers, deletionTimestamp: ago(age), deletionGracePeriodSeconds: 0 });
}

export function ownedBy(given, owner, reference = {}) {
  const { namespace: _, ...named } = refOf(owner);
  const ownerReferences = [...(given.metadata.ownerReferences ?? []), { ...named, ...reference }];
  return withMetadata(given, { ownerReferences });
}

/** What most tables are about: Tree shop/oak, which has been terminating for an hour. */
export function stuck({ finalizers = [FINALIZER], age, ...body } = {}) {
  return deleted(object('Tree', 'shop/oak', { spec: {}, ...body }), finalizers, age);
}

export function namespace(name, body = {}) {
  const metadata = { labels: { 'kubernetes.io/metadata.name': name } };
  return object('Namespace', name, { metadata, spec: { finalizers: ['kubernetes'] }, ...body });
}

/** The CRD of this object's kind. */
export function definitionOf({ apiVersion, kind, metadata }, spec = {}) {
  const [group, plural] = [groupOf(apiVersion), pluralOf(kind).toLowerCase()];
  const versions = [{ name: 'v1', served: true, storage: true }];
  return object('CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, names: { kind, plural }, scope: metadata.namespace ? 'Namespaced' : 'Cluster', versions, ...spec },
  });
}

/** The metadata that Helm gives to what it installs, for a release in a namespace of its own name. */
export function ofRelease(name) {
  return { annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': name } };
}

/** The metadata that shows who added a finalizer. */
export function addedBy(manager, finalizer = FINALIZER) {
  const fieldsV1 = { 'f:metadata': { 'f:finalizers': { '.': {}, [`v:"${finalizer}"`]: {} } } };
  return { managedFields: [{ manager, operation: 'Update', fieldsType: 'FieldsV1', fieldsV1 }] };
}

export function condition(type, status, { age = 60, ...rest } = {}) {
  return { type, status, lastTransitionTime: ago(age), ...rest };
}

export function withConditions(given, ...conditions) {
  return { ...given, status: { ...given.status, conditions } };
}

export function event(about, message, { age = 60, from = 'orchard', type = 'Warning', reason = 'Failed' } = {}) {
  const { namespace = 'default', name } = about.metadata;
  const body = { involvedObject: refOf(about), type, reason, message, source: { component: from } };
  return object('Event', `${namespace}/${name}.${age}`, { ...body, lastTimestamp: ago(age) });
}

/** A line of controller-runtime's JSON log. With an `error`, it is a failure. */
export function logLine({ kind, metadata: { namespace, name } }, { age = 60, ...fields }) {
  const opening = fields.error ? { level: 'error', msg: 'Reconciler error' } : { level: 'info' };
  return JSON.stringify({ ...opening, ts: ago(age), controllerKind: kind, namespace, name, ...fields });
}

export function lease(address, holder, age = 1) {
  const spec = { holderIdentity: holder && `${holder}_1`, leaseDurationSeconds: 15, renewTime: ago(age) };
  return object('Lease', address, { spec });
}

/** A workload of any kind, or a bare Pod. `image` may be several. */
export function workload(kind, address, { account = 'default', image = 'app', labels, replicas = 1, ...rest } = {}) {
  const containers = [image].flat().map((each, index) => ({ name: index ? `c${index}` : 'main', image: each }));
  const pod = { serviceAccountName: account, containers };
  const matchLabels = { id: address.split('/')[1] };
  const template = { metadata: { labels: { ...matchLabels, ...labels } }, spec: pod };
  const spec = { replicas, selector: { matchLabels }, template };
  return object(kind, address, { spec: { Pod: pod, CronJob: { jobTemplate: { spec } } }[kind] ?? spec, ...rest });
}

export const RUNNING = { phase: 'Running', conditions: [condition('Ready', 'True')] };

/** A Pod on Node `worker`. */
export function pod(address, { spec, status = RUNNING, ...options } = {}) {
  const bare = workload('Pod', address, { status, ...options });
  return { ...bare, spec: { ...bare.spec, nodeName: 'worker', ...spec } };
}

/** The Pod of a Deployment. */
export function podOf({ metadata: { namespace, name }, spec: { template } }, status = RUNNING) {
  return pod(`${namespace}/${name}-5d8f7c9b6-x2x7k`, { ...template, status });
}

/** A ClusterRole and its binding. A subject is `namespace/account`, or a whole subject. */
export function rights(name, subject, rule, role = {}) {
  const [namespace, account] = typeof subject === 'string' ? subject.split('/') : [];
  const subjects = [account ? { kind: 'ServiceAccount', namespace, name: account } : subject];
  return [
    object('ClusterRole', name, { rules: [{ verbs: ['update'], ...rule }], ...role }),
    object('ClusterRoleBinding', name, { roleRef: { kind: 'ClusterRole', name }, subjects }),
  ];
}

/** An operator as people install one, but for the kinds in `without`. By default nothing but its rights ties it to Trees. */
export function operator(address = 'ops/keeper', { rule = TREES, without = [], podStatus, ...options } = {}) {
  const name = address.split('/')[1];
  const deployment = workload('Deployment', address, { account: name, ...options });
  const pods = options.replicas === 0 || without.includes('Deployment') ? [] : [podOf(deployment, podStatus)];
  const parts = [object('ServiceAccount', address), ...rights(name, address, rule), deployment, ...pods];
  return parts.filter(({ kind }) => !without.includes(kind));
}

/** What an operator leaves when its Deployment and its account are deleted. */
export function uninstalled(address?, rule?) {
  return operator(address, { rule, without: ['Deployment', 'ServiceAccount'] });
}

/** A configuration with one webhook, which by default takes in every request and calls Service hooks/gate. */
export function webhook(name, { mutating = false, operations = ['*'], rule, service, metadata, ...rest } = {}) {
  const rules = [{ ...EVERYTHING, apiVersions: ['*'], scope: '*', operations, ...rule }];
  const clientConfig = { service: service ?? { namespace: 'hooks', name: 'gate' } };
  const webhooks = [{ name, rules, clientConfig, failurePolicy: 'Fail', ...rest }];
  return object(`${mutating ? 'Mutating' : 'Validating'}WebhookConfiguration`, name, { metadata, webhooks });
}

export function unavailableApi(name, service = { namespace: 'hooks', name: 'gate' }, metadata = {}) {
  const message = `service/${service.name} in "${service.namespace}" is not present`;
  const api = object('APIService', name, { metadata, spec: { service } });
  return withConditions(api, condition('Available', 'False', { reason: 'ServiceNotFound', message }));
}

/** Service hooks/gate, and the Deployment that it selects. */
export const BACKEND = [
  object('Service', 'hooks/gate', { spec: { selector: { id: 'checker' } } }),
  workload('Deployment', 'hooks/checker'),
];
