{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- if $it.files }}
---
apiVersion: v1
kind: ConfigMap
{{- $this := dict "root" $ "component" $name }}
{{ include "trimtab.metadata" (set $this "name" (include "trimtab.filesName" $this)) }}
data: {{- toYaml $it.files | nindent 2 }}
{{- end }}
{{- end }}
