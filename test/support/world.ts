// Plain objects as a snapshot of a whole cluster holds them, for the case tables of pure rules.
import { bundledCatalogue } from '../../src/catalogue/bundled.ts';
import { Graph } from '../../src/graph/graph.ts';
import { inferKinds } from '../../src/read/inferred-kinds.ts';
import { redactor } from '../../src/secrets/redact.ts';
import { kindKey } from '../../src/snapshot/kinds.ts';
import { Snapshot } from '../../src/snapshot/snapshot.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();

const redact = redactor(bundledCatalogue);

const API_VERSIONS = {
  'apps/v1': /^(Deployment|StatefulSet|DaemonSet|ReplicaSet)$/,
  'batch/v1': /Job$/,
  'rbac.authorization.k8s.io/v1': /Role/,
  'coordination.k8s.io/v1': /^Lease$/,
  'apiextensions.k8s.io/v1': /^CustomResourceDefinition$/,
  'apiregistration.k8s.io/v1': /^APIService$/,
  'admissionregistration.k8s.io/v1': /WebhookConfiguration$/,
};

/** `address` is `namespace/name`, or `name`. A custom kind has its `apiVersion` in `body`. */
export function object(kind, address, { metadata = {}, ...body } = {}) {
  const [name, namespace] = address.split('/').reverse();
  const apiVersion = Object.keys(API_VERSIONS).find((key) => API_VERSIONS[key].test(kind)) ?? 'v1';
  return { apiVersion, kind, metadata: { name, namespace, uid: `${kind} ${address}`, ...metadata }, ...body };
}

export function workload(kind, address, { account = 'default', image = 'app', labels, replicas, ...rest } = {}) {
  const pod = { serviceAccountName: account, containers: [{ name: 'main', image }] };
  const spec = { replicas, selector: { matchLabels: { id: address } }, template: { metadata: { labels }, spec: pod } };
  return object(kind, address, { spec: { Pod: pod, CronJob: { jobTemplate: { spec } } }[kind] ?? spec, ...rest });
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

/** A namespace exists if something is in it. `unreadable` are kinds, and `watchers` is what the metrics would say. */
export function graphOf(given, { unreadable = [], watchers } = {}) {
  const homes = new Set(given.flatMap(({ metadata }) => metadata.namespace ?? []));
  const objects = [...[...homes].map((name) => object('Namespace', name)), ...given];
  const resources = inferKinds(objects);
  const snapshot = new Snapshot({ source: 'cluster', server: 'nowhere' }, NOW, { resources, unavailable: [] });
  const failure = { status: 403, message: 'forbidden' };
  for (const each of objects) if (!unreadable.includes(each.kind)) snapshot.put(redact(each), true);
  for (const resource of resources) {
    const read = { op: 'list', kind: kindKey(resource), whole: true };
    snapshot.record({ read, round: 1, ...(unreadable.includes(resource.kind) && { failure }) });
  }
  snapshot.record({ read: { op: 'watchers' }, round: 1, ...(watchers ? { watchers } : { failure }) });
  return new Graph(snapshot, bundledCatalogue);
}
