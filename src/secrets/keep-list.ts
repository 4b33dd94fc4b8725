// What rules need of an object. Any other text or number becomes a fingerprint, so a rule that reads a new field adds
// it here. Names, labels, owners, finalizers and booleans always stay, and so do the references that follow a
// convention and whatever the catalogue declares.
//
// A path passes through lists. It keeps a plain value, or with `.*` all that is below it. `{a,b}` is either.

const POD = '{containers,initContainers}.{name,image}';

/** On any kind. A custom kind has no known schema, so these values are checked for credentials too. */
export const ON_EVERY_KIND = [
  'status.conditions.{type,status,lastTransitionTime}',
  'status.completionTime',
  '{spec,status}.providerID',
  'spec.selector.*',
  'spec.{template,jobTemplate.spec.template}.metadata.labels.*',
  `spec.{template,jobTemplate.spec.template}.spec.${POD}`,
];

const WEBHOOKS = [
  'webhooks.{rules,namespaceSelector,objectSelector}.*',
  'webhooks.{sideEffects,admissionReviewVersions,matchPolicy}',
];
const ADMISSION_POLICY = [
  'spec.{matchConstraints,matchResources,paramKind,paramRef}.*',
  'spec.{policyName,validationActions}',
];

export const BY_KIND: Record<string, string[]> = {
  Pod: [`spec.${POD}`, 'status.startTime', 'spec.subdomain', 'spec.tolerations.{key,operator,effect}'],
  Namespace: ['spec.finalizers'],
  Node: ['spec.taints.*'],
  Service: ['spec.clusterIP'],
  ResourceQuota: ['{spec,status}.*'],
  Event: [
    '{involvedObject,series}.*',
    '{source.component,reportingComponent,action}',
    '{firstTimestamp,lastTimestamp,eventTime}',
  ],
  PersistentVolume: [
    'spec.{claimRef,capacity}.*',
    'spec.{accessModes,volumeMode,csi.driver}',
    'status.lastPhaseTransitionTime',
  ],
  PersistentVolumeClaim: ['{spec.resources,status.capacity}.*', 'spec.{accessModes,volumeMode}'],
  'StatefulSet.apps': ['spec.persistentVolumeClaimRetentionPolicy.*', 'spec.serviceName'],
  'Job.batch': ['spec.managedBy'],
  'CronJob.batch': ['spec.schedule', 'status.{lastScheduleTime,lastSuccessfulTime}'],
  'Lease.coordination.k8s.io': ['spec.{holderIdentity,acquireTime,renewTime}'],
  'EndpointSlice.discovery.k8s.io': ['endpoints.addresses'],
  'PodDisruptionBudget.policy': ['spec.{minAvailable,maxUnavailable}'],
  'StorageClass.storage.k8s.io': ['provisioner'],
  'VolumeAttachment.storage.k8s.io': ['spec.attacher'],
  'VolumeSnapshot.snapshot.storage.k8s.io': ['status.{boundVolumeSnapshotContentName,restoreSize}'],
  'VolumeSnapshotContent.snapshot.storage.k8s.io': [
    'spec.{deletionPolicy,driver,volumeSnapshotRef.*}',
    'status.restoreSize',
  ],
  'VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io': ['spec.driver'],
  'Role.rbac.authorization.k8s.io': ['rules.*'],
  'ClusterRole.rbac.authorization.k8s.io': ['{rules,aggregationRule}.*'],
  'RoleBinding.rbac.authorization.k8s.io': ['{subjects,roleRef}.*'],
  'ClusterRoleBinding.rbac.authorization.k8s.io': ['{subjects,roleRef}.*'],
  'CustomResourceDefinition.apiextensions.k8s.io': [
    'spec.{group,scope,names.*,versions.name,conversion.strategy}',
    'status.storedVersions',
  ],
  'APIService.apiregistration.k8s.io': ['spec.{group,version}'],
  'MutatingWebhookConfiguration.admissionregistration.k8s.io': WEBHOOKS,
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io': WEBHOOKS,
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io': ADMISSION_POLICY,
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io': ADMISSION_POLICY,
  'MutatingAdmissionPolicy.admissionregistration.k8s.io': ADMISSION_POLICY,
  'MutatingAdmissionPolicyBinding.admissionregistration.k8s.io': ADMISSION_POLICY,
};

/** In Kubernetes' own kinds these keys, at any depth, hold a name or a word from a fixed set. Their numbers stay too. */
export const BUILT_IN_KEYS = /^(name|nodeName|type|reason)$|[a-z]Policy$/;

/** Of a record that refers to an object. */
export const REFERENCE_PARTS = ['apiVersion', 'apiGroup', 'group', 'kind', 'namespace', 'name', 'uid'];

/** The keys of the numbers that stay in a custom kind: those that count objects or tries. */
export const COUNTS =
  /replicas|instances|desired|(?<!ac)count|size|limit|length|(?<!(account|card|pin).?)number|completions|parallelism|shards|partitions|copies|keep|retain|retention|revision|generation|collision|attempt|retr(y|ies)|failures|^max(imum)?$/i;

/** Other programs' words. They stay, scrubbed. */
export const MESSAGES = ['message', 'status.{conditions,error}.message'];

/**
 * While an object of a custom kind, or of one of these, is terminating, the errors, messages, conditions and times at any
 * depth of its status stay too. status.ts picks them.
 */
export const WITH_ERROR_FIELDS = ['VolumeAttachment.storage.k8s.io'];

/** Meant to be one word, though some controllers write a whole error there. */
export const STATUS_WORDS = ['status.{phase,state}', 'status.conditions.reason'];

/** Keys of annotations, in which `*` is any text. */
export const ANNOTATIONS = [
  'unmoor.dev/*',
  'helm.sh/*',
  'meta.helm.sh/*',
  'kubernetes.io/service-account.name',
  'kubernetes.io/service-account.uid',
  'deployment.kubernetes.io/*',
  'pv.kubernetes.io/*',
];

/** Tools that scale workloads down for the night note the old count in an annotation of this shape. */
export const EARLIER_COUNT = /(original|previous|prior)[-_.]?(replicas?([-_.]?count)?|size|scale)$/i;
