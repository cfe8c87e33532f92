{{/* The policy, scheduler configurations and plugins, with the flags that name them. */}}

{{- define "trimtab.policy" -}}
{{- $header := dict "apiVersion" .Values.deschedulerPolicyAPIVersion "kind" "DeschedulerPolicy" }}
{{- tpl (merge $header .Values.deschedulerPolicy | toYaml) . }}
{{- end }}

{{/* Takes a KubeSchedulerConfiguration, and names its profiles as kube-scheduler does. */}}
{{- define "trimtab.schedulerConfig" -}}
{{- $config := merge (deepCopy .) (dict "apiVersion" "kubescheduler.config.k8s.io/v1" "kind" "KubeSchedulerConfiguration") }}
{{- $_ := set $config "profiles" ($config.profiles | default (list dict)) }}
{{- range $config.profiles }}{{ $_ := set . "schedulerName" (.schedulerName | default "default-scheduler") }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/* The names that this release's scheduler serves, between spaces. */}}
{{- define "trimtab.served" -}}
{{- if .Values.scheduler.enabled }}
{{- range (include "trimtab.schedulerConfig" .Values.scheduler.config | fromYaml).profiles }} {{ .schedulerName }}{{ end }}
{{- end }}
{{- end }}

{{/* What landings are predicted with: kube-scheduler's profiles and ours, in one file. Empty if neither is given. */}}
{{- define "trimtab.allSchedulers" -}}
{{- $all := include "trimtab.schedulerConfig" .Values.kubeSchedulerConfig | fromYaml }}
{{- if .Values.scheduler.enabled }}
  {{- $ours := include "trimtab.schedulerConfig" .Values.scheduler.config | fromYaml }}
  {{- $profiles := $ours.profiles }}
  {{- range $all.profiles }}
    {{- if not (include "trimtab.served" $ | splitList " " | has .schedulerName) }}{{ $profiles = append $profiles . }}{{ end }}
  {{- end }}
  {{- $_ := set $all "profiles" $profiles }}
  {{- with $ours.extenders }}{{ $_ := set $all "extenders" (concat ($all.extenders | default list) .) }}{{ end }}
{{- end }}
{{- if or .Values.scheduler.enabled .Values.kubeSchedulerConfig }}{{ toYaml $all }}{{ end }}
{{- end }}

{{- define "trimtab.pluginFiles" -}}
{{- range $name, $source := .Values.plugins }}
{{ $name }}.py: {{ toJson $source }}
{{- end }}
{{- end }}

{{- define "trimtab.pluginFlags" -}}
{{- range $name, $_ := .Values.plugins }}
- --plugin=/etc/trimtab/{{ $name }}.py
{{- end }}
{{- end }}

{{/* The descheduler, the sentinel and the page all plan, from the same files. */}}
{{- define "trimtab.planningFiles" -}}
policy.yaml: {{ include "trimtab.policy" . | toJson }}
{{- with include "trimtab.allSchedulers" . }}
schedulers.yaml: {{ toJson . }}
{{- end }}
{{- include "trimtab.pluginFiles" . }}
{{- end }}

{{- define "trimtab.planningFlags" -}}
- --policy-config-file=/etc/trimtab/policy.yaml
{{- if include "trimtab.allSchedulers" . }}
- --scheduler-config=/etc/trimtab/schedulers.yaml
{{- end }}
{{- include "trimtab.pluginFlags" . }}
{{- end }}

{{/* kube-scheduler may win the Lease for default-scheduler, so that name's ties are never taken as predictable. */}}
{{- define "trimtab.ownSchedulerFlags" -}}
{{- range without (include "trimtab.served" . | splitList " ") "" "default-scheduler" }}
- --own-scheduler={{ . }}
{{- end }}
{{- end }}
