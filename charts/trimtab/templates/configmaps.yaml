{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- if $it.files }}
---
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (dict "root" $ "component" $name) }}
data: {{- toYaml $it.files | nindent 2 }}
{{- end }}
{{- end }}
