{{- if and (include "trimtab.edits" .) (include "trimtab.confined" .) }}
{{- $account := (include "trimtab.components" . | fromYaml).descheduler.serviceAccount }}
{{- include "trimtab.confinement" (dict "root" . "component" "descheduler" "account" $account) }}
{{- end }}
