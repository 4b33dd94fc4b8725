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
