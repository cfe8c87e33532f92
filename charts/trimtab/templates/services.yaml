{{- $monitor := .Values.serviceMonitor }}
{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $name }}
{{- $page := eq $name "ui" }}
{{- $audited := and (eq $name "descheduler") $.Values.sentinel.enabled }}
{{- if and $it.port (or $.Values.service.enabled $monitor.enabled $audited $page) }}
---
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" $this }}
spec:
  {{- if not $page }}
  clusterIP: None  # each replica has counters of its own, so a scraper must see them all
  {{- end }}
  {{- range $key, $value := pick $.Values.service "ipFamilyPolicy" "ipFamilies" }}
    {{- if $value }}{{ dict $key $value | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  selector: {{- include "trimtab.selector" $this | nindent 4 }}
  ports:
    - {name: web, port: {{ $it.port }}, targetPort: web}
{{- end }}
{{- if and $it.port $monitor.enabled (not $page) }}
---
apiVersion: {{ $monitor.apiVersion | default "monitoring.coreos.com/v1" }}
kind: ServiceMonitor
{{ include "trimtab.metadata" (merge (dict "namespace" $monitor.namespace "labels" $monitor.additionalLabels) $this) }}
spec:
  namespaceSelector:
    matchNames: [{{ include "trimtab.namespace" $ | quote }}]
  selector:
    matchLabels: {{- include "trimtab.selector" $this | nindent 6 }}
  endpoints:
    - port: web
      scheme: https
      tlsConfig:
        insecureSkipVerify: {{ $monitor.insecureSkipVerify }}
        {{- with $monitor.serverName }}
        serverName: {{ quote . }}
        {{- end }}
      {{- range $key, $value := pick $monitor "interval" "honorLabels" "relabelings" "metricRelabelings" }}
        {{- if $value }}{{ dict $key $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
{{- end }}
{{- end }}
