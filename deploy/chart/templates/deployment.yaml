{{- $webhook := .Values.webhook }}
{{- $mountsCertificate := and $webhook.enabled $webhook.certManager.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "guard.metadata" (list .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "guard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/rules: {{ toYaml .Values.rules | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ .Values.name }}
      {{- include "guard.pod" . | nindent 6 }}
      containers:
        - name: guard
          {{- include "guard.container" . | nindent 10 }}
          args:
            - guard
            - run
            - --stuck-after={{ .Values.stuckAfter }}
            - --metrics-port={{ .Values.metrics.port }}
            - --lease={{ .Values.name }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.metrics.namespaces }}
            - --metrics-namespaces={{ . }}
            {{- end }}
            {{- if not .Values.events }}
            - --no-events
            {{- end }}
            {{- if .Values.eventsQuoteLogs }}
            - --events-quote-logs
            {{- end }}
            {{- range ternary (list "*") .Values.rbac.ignoredApiGroups (not (empty .Values.rbac.apiGroups)) }}
            - {{ printf "--ignore-api-group=%s" . | quote }}
            {{- end }}
            {{- if .Values.rules }}
            - --rules=/etc/unmoor/rules/rules.yaml
            {{- end }}
            {{- if $webhook.enabled }}
            - --webhook-port={{ $webhook.port }}
            - --webhook-mode={{ $webhook.mode }}
            - --webhook-configuration={{ .Values.name }}
            {{- range .Values.exemptUsers }}
            - {{ printf "--exempt-user=%s" . | quote }}
            {{- end }}
            {{- if $mountsCertificate }}
            - --tls-dir=/etc/unmoor/tls
            {{- else }}
            - --tls-secret={{ .Values.name }}-tls
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- if $webhook.enabled }}
            - name: webhook
              containerPort: {{ $webhook.port }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            # A replica that hangs delays deletes until it has left the Service.
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            # Goes on answering until the API server has stopped sending deletions here.
            preStop:
              sleep: { seconds: 5 }
          {{- if or .Values.rules $mountsCertificate }}
          volumeMounts:
            {{- if .Values.rules }}
            - { name: rules, mountPath: /etc/unmoor/rules, readOnly: true }
            {{- end }}
            {{- if $mountsCertificate }}
            - { name: tls, mountPath: /etc/unmoor/tls, readOnly: true }
            {{- end }}
      volumes:
        {{- if .Values.rules }}
        - name: rules
          configMap: { name: {{ .Values.name }}-rules }
        {{- end }}
        {{- if $mountsCertificate }}
        - name: tls
          secret: { secretName: {{ .Values.name }}-serving }
        {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson . }}
      {{- else }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "guard.selector" . | nindent 14 }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "guard.metadata" (list .) | nindent 2 }}
spec:
  selector:
    {{- include "guard.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics }
    {{- if $webhook.enabled }}
    - { name: webhook, port: 443, targetPort: webhook }
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "guard.metadata" (list .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
{{- with .Values.rules }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "guard.metadata" (list $ "-rules") | nindent 2 }}
data:
  rules.yaml: {{ toYaml . | quote }}
{{- end }}
