{{- if .Values.webhook.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Values.name }}
  labels:
    {{- include "guard.labels" . | nindent 4 }}
  {{- if .Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Values.name }}-serving
  {{- end }}
webhooks:
  - name: deletions.guard.unmoor.dev
    admissionReviewVersions: [v1]
    # It records who deleted what.
    sideEffects: NoneOnDryRun
    # Not a setting: a guard that is down must block nobody.
    failurePolicy: Ignore
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    clientConfig:
      {{- if .Values.webhook.url }}
      url: {{ printf "%s/%s" .Values.webhook.url (include "guard.webhookToken" .) | quote }}
      {{- else }}
      service:
        name: {{ .Values.name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /validate/{{ include "guard.webhookToken" . }}
      {{- end }}
    rules:
      {{- include "guard.rules" . | trim | nindent 6 }}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    # The guard has no say in its own removal.
    objectSelector:
      matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values: [unmoor-guard]
    matchConditions:
      {{- include "guard.matchConditions" . | nindent 6 }}
{{- end }}
