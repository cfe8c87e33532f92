{{- $components := include "trimtab.components" . | fromYaml }}
{{- range $name, $edits := dict "descheduler" (include "trimtab.edits" .) "interceptor" (include "trimtab.intercepts" .) }}
{{- if and $edits (include "trimtab.confined" $) }}
{{- include "trimtab.confinement" (dict "root" $ "component" $name "account" (get $components $name).serviceAccount) }}
{{- end }}
{{- end }}
