{{- if and .Values.sentinel.enabled .Values.sentinel.slack.webhookUrl }}
---
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" (dict "root" . "component" "sentinel") }}
data:
  {{ quote .Values.sentinel.slack.key }}: {{ b64enc .Values.sentinel.slack.webhookUrl }}
{{- end }}
{{- if and .Values.ui.enabled (not .Values.ui.existingSecret) }}
{{- $installed := lookup "v1" "Secret" (include "trimtab.namespace" .) (include "trimtab.uiSecret" .) }}
---
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" (dict "root" . "component" "ui") }}
data:
  token: {{ dig "data" "token" (randAlphaNum 32 | b64enc) $installed }}
{{- end }}
