{{- define "trimtab.sentinel" -}}
{{- $values := .Values.sentinel }}
{{- $name := printf "%s-sentinel" (include "trimtab.fullname" .) }}
{{- $files := include "trimtab.planningFiles" . }}
{{- $slack := $values.slack.existingSecret | default (empty $values.slack.webhookUrl | ternary "" $name) }}
{{- $own := and (not $values.metricsUrl) (include "trimtab.scrapable" .) }}
{{- $brake := and .Values.rbac.brake .Values.descheduler.enabled (not $values.metricsUrl) }}
{{- $url := $values.metricsUrl }}
{{- if $own }}
  {{- $url = printf "https://%s-descheduler.%s.svc:10258" (include "trimtab.fullname" .) (include "trimtab.namespace" .) }}
{{- end }}
{{- $owned := dict "state" "sentinel.persistence" "cluster" "sentinel.cluster" "schedule" "sentinel.schedule" "stall-after" "stallAfter" "metrics-url" "sentinel.metricsUrl" }}
args:
- sentinel
- watch
- --in-cluster
- --bind-address=0.0.0.0
- --state=/var/lib/trimtab/sentinel.db
- {{ printf "--cluster=%s" $values.cluster | quote }}
- {{ printf "--schedule=%s" $values.schedule | quote }}
- --stall-after={{ include "trimtab.stallSeconds" . }}s
{{- with $url }}
- {{ printf "--metrics-url=%s" . | quote }}
{{- end }}
{{- if $own }}
- --insecure-skip-tls-verify
{{- end }}
{{- if $brake }}
- --state-configmap={{ include "trimtab.state" . }}
{{- end }}
{{- with $values.alertmanagerUrl }}
- {{ printf "--alertmanager-url=%s" . | quote }}
{{- end }}
{{- if $slack }}
- --slack-webhook-file=/etc/slack/url
{{- end }}
{{- $planning := include "trimtab.planningFlags" . }}
{{- if not (or .Values.descheduler.enabled $url) }}{{/* nobody follows the policy, so its thresholds are not judged */}}
  {{- $planning = regexReplaceAll "- --policy-config-file=\\S+" $planning "" }}
{{- end }}
{{ $planning }}
{{- include "trimtab.deschedulersFlags" . }}
{{- include "trimtab.flags" (dict "path" "sentinel.cmdOptions" "options" $values.cmdOptions "owned" $owned) }}
port: 10261
replicas: 1
strategy: {type: Recreate}  # one writer for the archive
resources: {{ toJson $values.resources }}
pod: {{ toJson $values.pod }}
env:
- {name: SQLITE_TMPDIR, value: /var/lib/trimtab}  # the only place that can be written
{{- if $own }}
# The two start together, and an audit before the descheduler's first cycle would report that the sentinel is blind.
initContainers:
- name: await-descheduler
  image: {{ include "trimtab.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command:
  - sh
  - -c
  - for try in $(seq 24); do trimtab sentinel audit "$@"; [ $? = 3 ] || break; sleep 5; done
  - await
  args: [{{ printf "--metrics-url=%s" $url | quote }}, --insecure-skip-tls-verify, "--state-json={}"]
  resources: {{ toJson $values.resources }}
  securityContext: {{- include "trimtab.securityContext" (list . (dig "securityContext" .Values.securityContext $values.pod)) | nindent 4 }}
{{- end }}
mounts:
- {name: archive, mountPath: /var/lib/trimtab}
{{- if $slack }}
- {name: slack, mountPath: /etc/slack, readOnly: true}
{{- end }}
volumes:
{{- if $values.persistence.enabled }}
- {name: archive, persistentVolumeClaim: {claimName: {{ $values.persistence.existingClaim | default $name | quote }}}}
{{- else }}
- {name: archive, emptyDir: {}}
{{- end }}
{{- if $slack }}
- {name: slack, secret: {secretName: {{ quote $slack }}, items: [{key: {{ quote $values.slack.key }}, path: url}]}}
{{- end }}
files: {{- $files | nindent 2 }}
clusterRules:
{{- include "trimtab.reads" (dict "root" . "verbs" (list "list") "files" $files "planning" true) }}
{{- include "trimtab.usageReads" . }}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes, pods, replicationcontrollers, services], verbs: [watch]}
- {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [watch]}
rules:
{{- if $brake }}{{ include "trimtab.stateRule" (dict "root" . "verbs" "get") }}{{ end }}
{{- include "trimtab.usageSecrets" . }}
{{- end }}
