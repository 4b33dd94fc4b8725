import { PROTECT_LABEL } from '../model/conventions.ts';
import { GARBAGE_COLLECTOR } from '../model/deletion.ts';
import type { Fields } from '../model/fields.ts';
import type { Manifest } from '../model/object.ts';

/** Kubernetes' own housekeepers. Refusing one of them wedges a namespace, a cascade or a Service. */
export const SYSTEM_DELETERS = [
  'system:serviceaccount:kube-system:namespace-controller',
  GARBAGE_COLLECTOR,
  // Both of the above, when the controller manager runs without --use-service-account-credentials.
  'system:kube-controller-manager',
  // A Service's labels are copied to its endpoints, which must still come and go with its Pods.
  'system:serviceaccount:kube-system:endpoint-controller',
  'system:serviceaccount:kube-system:endpointslice-controller',
  'system:serviceaccount:kube-system:endpointslicemirroring-controller',
];

const API_VERSION = 'admissionregistration.k8s.io/v1';
const PROTECTED = `is protected. If it really must go, first remove its label ${PROTECT_LABEL}.`;
const FINALIZING =
  'Finalizing a namespace by hand strands whatever is still in it, and skips its cleanup. To see what holds it, run: unmoor why ns/';

/** The ValidatingAdmissionPolicies and their bindings. The Helm chart installs the same ones. */
export function admissionPolicies(exemptUsers: readonly string[] = []): Manifest[] {
  const notExempt = {
    name: 'not-exempt',
    expression: `!(request.userInfo.username in ${JSON.stringify([...SYSTEM_DELETERS, ...exemptUsers])})`,
  };
  return [
    ...boundPolicy('unmoor-protect', 'Deny', {
      matchConstraints: {
        objectSelector: { matchLabels: { [PROTECT_LABEL]: 'true' } },
        resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['DELETE'], resources: ['*'] }],
      },
      // A kubelet confirms the end of a Pod with a second DELETE.
      matchConditions: [
        notExempt,
        { name: 'not-yet-deleted', expression: '!has(oldObject.metadata.deletionTimestamp)' },
      ],
      validations: [
        {
          expression: 'false',
          // The default is 422, which `kubectl apply --force` takes as leave to delete.
          reason: 'Forbidden',
          message: `This object ${PROTECTED}`,
          // `request.name` is absent when a whole collection is deleted.
          messageExpression: `request.kind.kind + ' ' + oldObject.metadata.name + ' ${PROTECTED}'`,
        },
      ],
    }),
    ...boundPolicy('unmoor-finalize', 'Warn', {
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['*'], operations: ['UPDATE'], resources: ['namespaces/finalize'] },
        ],
      },
      matchConditions: [notExempt],
      validations: [
        {
          expression: 'false',
          reason: 'Forbidden',
          message: `${FINALIZING}NAME`,
          messageExpression: `'${FINALIZING}' + object.metadata.name`,
        },
      ],
    }),
  ];
}

function boundPolicy(name: string, action: 'Deny' | 'Warn', spec: Fields): Manifest[] {
  return [
    // An expression that cannot be evaluated must not refuse anyone, least of all the exempt.
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: { failurePolicy: 'Ignore', ...spec },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: [action] },
    },
  ];
}
