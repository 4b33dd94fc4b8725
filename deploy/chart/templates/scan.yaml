{{- $scan := .Values.scan | default dict }}
{{- if $scan.enabled }}
{{- if has "*" (include "guard.apiGroups" . | fromJsonArray) }}
{{- fail "scan.enabled needs named rbac.apiGroups: the right to get everything would open nodes/proxy and pods/exec" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "guard.metadata" (list . "-scan") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Values.name }}-scan
  labels:
    {{- include "guard.labels" . | nindent 4 }}
rules:
  {{- include "guard.readRules" (list . "[get, list]") | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Values.name }}-scan
  labels:
    {{- include "guard.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Values.name }}-scan
subjects:
  - kind: ServiceAccount
    name: {{ .Values.name }}-scan
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "guard.metadata" (list . "-scan") | nindent 2 }}
spec:
  schedule: {{ $scan.schedule | default "17 6 * * *" | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A finding fails the Job, and would only be found again.
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        metadata:
          # Not the guard's own labels, or its Service would send deletions here.
          labels:
            app.kubernetes.io/name: unmoor-scan
            app.kubernetes.io/instance: {{ .Release.Name | quote }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ .Values.name }}-scan
          {{- include "guard.pod" . | nindent 10 }}
          containers:
            - name: scan
              {{- include "guard.container" . | nindent 14 }}
              {{- if not .Values.rbac.secrets }}
              # Exit code 3 says that nothing was found, and that something could not be read. Secrets never can.
              command: [sh, -c, 'node /app/dist/cli/main.js "$@" || [ $? -eq 3 ]', unmoor]
              {{- end }}
              args:
                - scan
                - --stuck-after={{ .Values.stuckAfter }}
                {{- if .Values.rules }}
                - --rules=/etc/unmoor/rules/rules.yaml
                {{- end }}
                {{- range $scan.extraArgs }}
                - {{ quote . }}
                {{- end }}
              {{- if .Values.rules }}
              volumeMounts:
                - { name: rules, mountPath: /etc/unmoor/rules, readOnly: true }
          volumes:
            - name: rules
              configMap: { name: {{ .Values.name }}-rules }
              {{- end }}
{{- end }}
