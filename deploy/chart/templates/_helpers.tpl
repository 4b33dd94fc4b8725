{{- define "guard.selector" -}}
app.kubernetes.io/name: unmoor-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "guard.labels" -}}
{{ include "guard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, then optionally a suffix for the name and more labels. */}}
{{- define "guard.metadata" -}}
{{- $root := first . -}}
name: {{ $root.Values.name }}{{ if gt (len .) 1 }}{{ index . 1 }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "guard.labels" $root | nindent 2 }}
  {{- if and (gt (len .) 2) (last .) }}
  {{- toYaml (last .) | nindent 2 }}
  {{- end }}
{{- end }}

{{/* A match condition. Refusing one of these users would wedge a namespace, a cascade or a Service. */}}
{{- define "guard.notExempt" -}}
{{- $system := list
  "system:serviceaccount:kube-system:namespace-controller"
  "system:serviceaccount:kube-system:generic-garbage-collector"
  "system:kube-controller-manager"
  "system:serviceaccount:kube-system:endpoint-controller"
  "system:serviceaccount:kube-system:endpointslice-controller"
  "system:serviceaccount:kube-system:endpointslicemirroring-controller" -}}
- name: not-exempt
  expression: {{ printf "!(request.userInfo.username in %s)" (concat $system .Values.exemptUsers | toJson) | quote }}
{{- end }}

{{- define "guard.issuesCertificate" -}}
{{ if and .Values.webhook.enabled (not .Values.webhook.certManager.enabled) }}true{{ end }}
{{- end }}

{{/* A JSON list. The core group is never found, because a wildcard on it would take in Secrets. */}}
{{- define "guard.apiGroups" -}}
{{- $rbac := .Values.rbac }}
{{- $groups := concat ($rbac.apiGroups | default list) ($rbac.extraApiGroups | default list) }}
{{- if not $rbac.apiGroups }}
{{- range .Capabilities.APIVersions }}
{{- $group := splitList "/" . | first }}
{{- if not (or (eq $group "v1") (not $group) (has $group ($rbac.ignoredApiGroups | default list))) }}
{{- $groups = append $groups $group }}
{{- end }}
{{- end }}
{{- end }}
{{- $groups | uniq | sortAlpha | toJson }}
{{- end }}

{{/* An upgrade keeps the token that is installed, where Helm can see the cluster. */}}
{{- define "guard.webhookToken" -}}
{{- $installed := "" }}
{{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" .Values.name).webhooks }}
{{- $address := .clientConfig.url | default (dig "service" "path" "" .clientConfig) }}
{{- $installed = $installed | default (regexFind "/validate/[a-z0-9]{32,}$" $address | trimPrefix "/validate/") }}
{{- end }}
{{- .Values.webhook.token | default $installed | default (randAlphaNum 40 | lower) }}
{{- end }}

{{/* What the guard's Pods and those of the scan have in common. */}}
{{- define "guard.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "guard.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- with .Values.extraEnv }}
env: {{ toJson . }}
{{- end }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* What the webhook is sent. The policy that stands in for it on Secrets goes by the same. */}}
{{- define "guard.rules" -}}
{{- range .Values.webhook.rules | default (list (dict "apiGroups" (list "*") "resources" (list "*"))) }}
- {{ merge (dict "apiVersions" (list "*") "operations" (list "DELETE")) . | toJson }}
{{- end }}
{{- end }}

{{- define "guard.matchConditions" -}}
{{ include "guard.notExempt" . }}
# Numerous and needed by no cleanup. Not even a webhook that hangs may slow them down.
- name: not-routine
  expression: >-
    !(request.resource.group + '/' + request.resource.resource in [
    '/pods', '/events', 'events.k8s.io/events', '/endpoints',
    'discovery.k8s.io/endpointslices', 'coordination.k8s.io/leases'])
# Its deletion has begun, so there is nothing left to prevent.
- name: not-yet-deleted
  expression: "!has(oldObject.metadata.deletionTimestamp)"
{{- range .Values.webhook.matchConditions }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the root and the verbs. */}}
{{- define "guard.readRules" -}}
{{- $root := first . }}
{{- $verbs := last . }}
{{- $groups := include "guard.apiGroups" $root | fromJsonArray }}
{{- with $groups }}
- apiGroups: {{ toJson . }}
  resources: ["*"]
  verbs: {{ $verbs }}
{{- end }}
{{- if not (has "*" $groups) }}
- apiGroups: [""]
  resources:
    - configmaps
    - endpoints
    - events
    - limitranges
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - podtemplates
    - replicationcontrollers
    - resourcequotas
    {{- if $root.Values.rbac.secrets }}
    - secrets
    {{- end }}
    - serviceaccounts
    - services
  verbs: {{ $verbs }}
- apiGroups:
    - admissionregistration.k8s.io
    - apiextensions.k8s.io
    - apiregistration.k8s.io
    - apps
    - batch
    - coordination.k8s.io
    - discovery.k8s.io
    - policy
    - rbac.authorization.k8s.io
    - storage.k8s.io
  resources: ["*"]
  verbs: {{ $verbs }}
{{- end }}
{{- if $root.Values.rbac.logs }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
# Asks whether a controller still has its rights. Nothing is stored.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
