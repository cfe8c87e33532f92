{{- with .Values.dashboards }}
{{- range $path, $_ := .enabled | ternary ($.Files.Glob "dashboards/*.yaml") dict }}
{{- $name := base $path | trimSuffix ".yaml" }}
{{- $about := pick $.Values.dashboards "namespace" "labels" "annotations" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (merge (dict "root" $ "component" (printf "dashboard-%s" $name)) $about) }}
data:
  trimtab-{{ $name }}.json: |
    {{- include "trimtab.dashboard" (set ($.Files.Get $path | fromYaml) "name" $name) | nindent 4 }}
{{- end }}
{{- end }}
