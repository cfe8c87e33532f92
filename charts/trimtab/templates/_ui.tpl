{{- define "trimtab.uiSecret" -}}
{{ .Values.ui.existingSecret | default (printf "%s-ui" (include "trimtab.fullname" .)) }}
{{- end }}

{{- define "trimtab.ui" -}}
{{- $values := .Values.ui }}
{{- $files := include "trimtab.planningFiles" . }}
args:
- ui
- --in-cluster
- --bind-address=0.0.0.0
- --token-file=/etc/token/token
{{- if and .Values.descheduler.enabled (not (hasKey $values.cmdOptions "state-configmap")) }}
- --state-configmap={{ include "trimtab.state" . }}
{{- end }}
{{ include "trimtab.planningFlags" . }}
{{- include "trimtab.deschedulersFlags" . }}
{{- include "trimtab.flags" (dict "path" "cmdOptions" "options" (pick .Values.cmdOptions "no-verify") "owned" dict) }}
{{- include "trimtab.flags" (dict "path" "ui.cmdOptions" "options" $values.cmdOptions "owned" (dict "token-file" "ui.existingSecret")) }}
port: 8340
scheme: {{ hasKey $values.cmdOptions "tls-cert-file" | ternary "HTTPS" "HTTP" }}
readyPath: /healthz  # it listens once it has read the cluster
replicas: 1
resources: {{ toJson $values.resources }}
pod: {{ toJson $values.pod }}
mounts:
- {name: token, mountPath: /etc/token, readOnly: true}
volumes:
- {name: token, secret: {secretName: {{ include "trimtab.uiSecret" . | quote }}}}
files: {{- $files | nindent 2 }}
clusterRules:
{{- include "trimtab.reads" (dict "root" . "verbs" (list "list" "watch") "files" $files "planning" true) }}
{{- if and .Values.descheduler.enabled .Values.rbac.brake }}
rules: {{- include "trimtab.stateRule" (dict "root" . "verbs" "get") }}
{{- end }}
{{- end }}
