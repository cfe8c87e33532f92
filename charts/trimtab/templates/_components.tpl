{{/*
The enabled components, by name. Each is described by its own _NAME.tpl, and every resource is made from that:

  args, port, scheme, readyPath, replicas, resources, pod   the container, and overrides of the pod's settings
  env, volumes, mounts, initContainers, strategy, budget    optional
  files                                                     the ConfigMap that is mounted at /etc/trimtab
  serviceAccount, clusterRules, rules                       its rights; `rules` is a list of {namespace, rule}
*/}}
{{- define "trimtab.components" -}}
{{- $all := dict }}
{{- $values := merge (dict "interceptor" (include "trimtab.interceptorValues" . | fromYaml)) (omit .Values "interceptor") }}
{{- range $name := list "descheduler" "interceptor" "scheduler" "sentinel" "ui" }}
  {{- if (get $values $name).enabled }}
    {{- $described := include (printf "trimtab.%s" $name) $ | fromYaml }}
    {{- with $described.Error }}{{ fail (printf "the values of the %s do not render: %s" $name .) }}{{ end }}
    {{- $account := printf "%s-%s" (include "trimtab.fullname" $) $name }}
    {{- $_ := set $all $name (merge $described (dict "serviceAccount" $account "scheme" "HTTPS" "readyPath" "/readyz")) }}
  {{- end }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* Flags from cmdOptions. Takes path, options, and owned: the flags that the chart sets, each with its value's name. */}}
{{- define "trimtab.flags" -}}
{{- $owned := merge (dict "secure-port" "" "port" "" "policy-config-file" "deschedulerPolicy" "scheduler-config" "kubeSchedulerConfig") .owned }}
{{- range $flag, $value := .options }}
  {{- $key := regexReplaceAll "^leader-elect.*" (replace "_" "-" $flag) "leader-elect" }}
  {{- if hasKey $owned $key }}
    {{- $instead := get $owned $key }}
    {{- fail (printf "%s.%s: the chart sets this flag; %s" $.path $flag (empty $instead | ternary "remove it" (printf "use the value %s" $instead))) }}
  {{- end }}
  {{- range $each := kindIs "slice" $value | ternary $value (list $value) }}
    {{- if has $each (list nil true) }}
- --{{ $flag }}
    {{- else if not (kindIs "bool" $each) }}
- {{ printf "--%s=%s" $flag (kindIs "string" $each | ternary $each (toJson $each)) | quote }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes a Go duration. */}}
{{- define "trimtab.seconds" -}}
{{ toDate "2006-01-02T15:04:05Z07:00" "1970-01-01T00:00:00Z" | mustDateModify . | unixEpoch }}
{{- end }}
