{{- $metrics := .Values.metrics }}
{{- if $metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "guard.metadata" (list . "" $metrics.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- if $metrics.namespaces }}
      # Or Prometheus would rename our label, and put the guard's own namespace in its place.
      honorLabels: true
      {{- end }}
{{- end }}
{{- if $metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "guard.metadata" (list . "" $metrics.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "guard.metadata" (list . "-dashboard" $metrics.dashboard.labels) | nindent 2 }}
data:
  unmoor-guard.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
