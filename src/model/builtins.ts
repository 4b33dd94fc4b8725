import { groupOf, versionOf } from './ref.ts';
import type { Resource } from './resource.ts';

function namespaced(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Resource {
  return { group: groupOf(apiVersion), version: versionOf(apiVersion), kind, plural, namespaced: true };
}

function clusterScoped(apiVersion: string, kind: string, plural?: string): Resource {
  return { ...namespaced(apiVersion, kind, plural), namespaced: false };
}

const RBAC = 'rbac.authorization.k8s.io/v1';
const ADMISSION = 'admissionregistration.k8s.io/v1';

/** Kinds that every supported cluster serves, so they can be addressed without discovery. */
export const builtin = {
  namespace: clusterScoped('v1', 'Namespace'),
  node: clusterScoped('v1', 'Node'),
  pod: namespaced('v1', 'Pod'),
  secret: namespaced('v1', 'Secret'),
  configMap: namespaced('v1', 'ConfigMap'),
  service: namespaced('v1', 'Service'),
  serviceAccount: namespaced('v1', 'ServiceAccount'),
  event: namespaced('v1', 'Event'),
  resourceQuota: namespaced('v1', 'ResourceQuota'),
  claim: namespaced('v1', 'PersistentVolumeClaim'),
  volume: clusterScoped('v1', 'PersistentVolume'),
  deployment: namespaced('apps/v1', 'Deployment'),
  replicaSet: namespaced('apps/v1', 'ReplicaSet'),
  statefulSet: namespaced('apps/v1', 'StatefulSet'),
  daemonSet: namespaced('apps/v1', 'DaemonSet'),
  job: namespaced('batch/v1', 'Job'),
  cronJob: namespaced('batch/v1', 'CronJob'),
  lease: namespaced('coordination.k8s.io/v1', 'Lease'),
  endpointSlice: namespaced('discovery.k8s.io/v1', 'EndpointSlice'),
  ingress: namespaced('networking.k8s.io/v1', 'Ingress', 'ingresses'),
  ingressClass: clusterScoped('networking.k8s.io/v1', 'IngressClass', 'ingressclasses'),
  storageClass: clusterScoped('storage.k8s.io/v1', 'StorageClass', 'storageclasses'),
  role: namespaced(RBAC, 'Role'),
  roleBinding: namespaced(RBAC, 'RoleBinding'),
  clusterRole: clusterScoped(RBAC, 'ClusterRole'),
  clusterRoleBinding: clusterScoped(RBAC, 'ClusterRoleBinding'),
  crd: clusterScoped('apiextensions.k8s.io/v1', 'CustomResourceDefinition'),
  apiService: clusterScoped('apiregistration.k8s.io/v1', 'APIService'),
  validatingWebhook: clusterScoped(ADMISSION, 'ValidatingWebhookConfiguration'),
  mutatingWebhook: clusterScoped(ADMISSION, 'MutatingWebhookConfiguration'),
  admissionPolicy: clusterScoped(ADMISSION, 'ValidatingAdmissionPolicy', 'validatingadmissionpolicies'),
  admissionPolicyBinding: clusterScoped(ADMISSION, 'ValidatingAdmissionPolicyBinding'),
  mutatingPolicy: clusterScoped(ADMISSION, 'MutatingAdmissionPolicy', 'mutatingadmissionpolicies'),
  mutatingPolicyBinding: clusterScoped(ADMISSION, 'MutatingAdmissionPolicyBinding'),
} as const satisfies Record<string, Resource>;

export const POLICY_KINDS = [
  builtin.admissionPolicy,
  builtin.admissionPolicyBinding,
  builtin.mutatingPolicy,
  builtin.mutatingPolicyBinding,
];

/** Whether it is of one of these kinds, at any version. */
export function isKind(object: { apiVersion?: string; kind: string }, ...resources: Resource[]): boolean {
  return resources.some(({ kind, group }) => object.kind === kind && groupOf(object.apiVersion ?? '') === group);
}
