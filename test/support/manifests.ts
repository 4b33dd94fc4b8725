// Small manifests for tests on the real control plane.

export function namespace(name) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

export function configMap(metadata, data = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
}

export function secret(metadata, value = `value of ${metadata.name}`) {
  return { apiVersion: 'v1', kind: 'Secret', metadata, data: { value: btoa(value) } };
}

export function serviceAccount(metadata) {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata };
}

function podSpec({ image = 'idle', env, ...spec }) {
  return { containers: [{ name: 'main', image, env }], ...spec };
}

/** `image` and `env` go to the only container; the rest of `spec` to the Pod. */
export function pod(metadata, spec = {}) {
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: podSpec(spec) };
}

export function deployment(metadata, { replicas = 1, ...spec } = {}) {
  const labels = { app: metadata.name };
  const template = { metadata: { labels }, spec: podSpec(spec) };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

/** A CRD at `v1` that takes any fields, with a status subresource. */
export function crd(group, kind, { scope = 'Namespaced', plural = `${kind.toLowerCase()}s` } = {}) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}

export function instanceOf(definition, metadata, spec = {}) {
  return { apiVersion: `${definition.spec.group}/v1`, kind: definition.spec.names.kind, metadata, spec };
}

/** `webhook` holds `clientConfig`, `rules` and any selectors. `name` needs three dotted parts. */
export function webhookConfiguration(name, { mutating = false, ...webhook }) {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: mutating ? 'MutatingWebhookConfiguration' : 'ValidatingWebhookConfiguration',
    metadata: { name },
    webhooks: [{ name, admissionReviewVersions: ['v1'], sideEffects: 'None', ...webhook }],
  };
}

export function ownerReference({ apiVersion, kind, metadata: { name, uid } }, extra = {}) {
  return { apiVersion, kind, name, uid, ...extra };
}

const RBAC = 'rbac.authorization.k8s.io';

export function role(metadata, rules) {
  return { apiVersion: `${RBAC}/v1`, kind: metadata.namespace ? 'Role' : 'ClusterRole', metadata, rules };
}

export function binding(metadata, { kind, metadata: { name } }, subject) {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: metadata.namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [subject],
  };
}

export function service(metadata, spec = {}) {
  return { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 443 }], ...spec } };
}

export function claim(metadata, spec = {}) {
  const request = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: { ...request, ...spec } };
}

/** A volume that is erased with its claim, and that claim. */
export function storage(metadata) {
  const { namespace, name } = metadata;
  const volumeName = `${namespace}-${name}`;
  const spec = {
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: '1Gi' },
    persistentVolumeReclaimPolicy: 'Delete',
    csi: { driver: 'none.example', volumeHandle: volumeName },
    claimRef: { namespace, name },
  };
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: volumeName }, spec };
  return [volume, claim(metadata, { storageClassName: '', volumeName })];
}

/** An Event about the object, of this moment. */
export function warning(object, message) {
  const metadata = { namespace: object.metadata.namespace, generateName: 'event-' };
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata,
    involvedObject: { ...ownerReference(object), namespace: object.metadata.namespace },
    type: 'Warning',
    reason: 'Failed',
    message,
    lastTimestamp: new Date().toISOString(),
  };
}
