{{- /*
Without the right to read Secrets, the webhook cannot see that a protected one would go with its namespace or owner.
The API server can: it runs this policy once for each protected Secret in the namespace of the request.
*/}}
{{- if and .Values.webhook.enabled .Values.policies.enabled (not .Values.rbac.secrets) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-protect-secrets
  labels:
    {{- include "guard.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: { apiVersion: v1, kind: Secret }
  matchConstraints:
    resourceRules:
      {{- include "guard.rules" . | trim | nindent 6 }}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
  matchConditions:
    {{- include "guard.matchConditions" . | nindent 4 }}
    - name: not-overridden
      expression: oldObject.metadata.?annotations[?'unmoor.dev/allow-delete'].orValue('') != 'true'
  variables:
    - name: isItsNamespace
      expression: request.resource.group == '' && request.resource.resource == 'namespaces'
    - name: isItsOnlyOwner
      expression: >-
        has(params.metadata.ownerReferences) &&
        params.metadata.ownerReferences.all(owner, owner.uid == oldObject.metadata.uid)
    - name: orphans
      expression: >-
        request.options.?orphanDependents.orValue(false) ||
        request.options.?propagationPolicy.orValue(
        'orphan' in oldObject.metadata.?finalizers.orValue([]) ? 'Orphan' : '') == 'Orphan'
  validations:
    - expression: >-
        has(params.metadata.deletionTimestamp) ||
        !(variables.isItsNamespace || (variables.isItsOnlyOwner && !variables.orphans))
      reason: Forbidden
      message: "protected: The deletion would destroy a Secret that is labelled unmoor.dev/protect=true."
      messageExpression: >-
        'protected: The deletion would destroy Secret ' + params.metadata.namespace + '/' + params.metadata.name +
        ', labelled unmoor.dev/protect=true. If it is meant to go, take the label off first.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-protect-secrets
  labels:
    {{- include "guard.labels" . | nindent 4 }}
spec:
  policyName: unmoor-protect-secrets
  validationActions: [{{ ternary "Deny" "Warn" (eq .Values.webhook.mode "deny") }}]
  paramRef:
    selector:
      matchLabels:
        unmoor.dev/protect: "true"
    parameterNotFoundAction: Allow
  # A cluster-scoped object has no namespace to look in, unless it is one.
  matchResources:
    resourceRules:
      - { apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"], scope: Namespaced }
      - { apiGroups: [""], apiVersions: ["*"], operations: [DELETE], resources: [namespaces] }
{{- end }}
