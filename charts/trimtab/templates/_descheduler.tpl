{{- define "trimtab.kind" -}}
{{ .Values.kind | default (or .Values.schedule .Values.suspend | empty | ternary "Deployment" "CronJob") }}
{{- end }}

{{/* Not empty if this release has a descheduler to scrape. */}}
{{- define "trimtab.scrapable" -}}
{{ if and .Values.descheduler.enabled (eq (include "trimtab.kind" .) "Deployment") }}true{{ end }}
{{- end }}

{{/* Not empty if it evicts. Upstream's way to ask for a dry run, in cmdOptions, holds too. */}}
{{- define "trimtab.live" -}}
{{- $flag := dig "dry-run" false .Values.cmdOptions | toString | lower }}
{{- if and (not .Values.dryRun) (has $flag (list "false" "f" "0")) }}true{{ end }}
{{- end }}

{{/* The ConfigMap with the brake and the back-offs. */}}
{{- define "trimtab.state" -}}
{{ include "trimtab.namespace" . }}/{{ include "trimtab.fullname" . }}-state
{{- end }}

{{- define "trimtab.stallSeconds" -}}
{{- if .Values.stallAfter }}
  {{- include "trimtab.seconds" .Values.stallAfter }}
{{- else if .Values.cmdOptions.schedule }}
  {{- fail "stallAfter is required with cmdOptions.schedule: set it above the longest wait between two cycles" }}
{{- else }}
  {{- include "trimtab.seconds" .Values.deschedulingInterval | mul 2 | add 1200 }}
{{- end }}
{{- end }}

{{- define "trimtab.descheduler" -}}
{{- $values := .Values }}
{{- $live := include "trimtab.live" . }}
{{- $lasting := include "trimtab.scrapable" . }}
{{- $files := include "trimtab.planningFiles" . }}
{{- $certificate := include "trimtab.webhookSecret" . }}
{{- $election := $values.leaderElection }}
{{- $elects := or $election.enabled (and $lasting (gt (int $values.replicas) 1)) }}
{{- $lease := dict "name" $election.resourceName "namespace" ($election.resourceNamescape | default $election.resourceNamespace) }}
{{- $owned := dict "descheduling-interval" "deschedulingInterval" "leader-elect" "leaderElection" "state-configmap" "" "dry-run" "dryRun" "allow-outage" "allowOutage" "surge" "surge.enabled" "steer" "steer.enabled" }}
{{- if $certificate }}{{ $owned = merge $owned (dict "tls-cert-file" "steer.certManager" "tls-private-key-file" "steer.certManager") }}{{ end }}
{{- if not $lasting }}{{ $_ := set $owned "schedule" "schedule" }}{{ end }}
args:
- descheduler
- --dry-run={{ empty $live }}
- --state-configmap={{ include "trimtab.state" . }}
{{- include "trimtab.moveFlags" . }}
{{- if .Values.allowOutage }}
- --allow-outage
{{- end }}
{{- if $certificate }}
- --tls-cert-file=/etc/webhook/tls.crt
- --tls-private-key-file=/etc/webhook/tls.key
{{- end }}
{{- if not $lasting }}
- --secure-port=0
{{- else if not $values.cmdOptions.schedule }}
- --descheduling-interval={{ $values.deschedulingInterval }}
{{- end }}
{{- if $elects }}
- --leader-elect=true
- --leader-elect-resource-namespace={{ $lease.namespace }}
- --leader-elect-resource-name={{ $lease.name }}
  {{- range $key, $value := pick $election "leaseDuration" "renewDeadline" "retryPeriod" }}
- --leader-elect-{{ kebabcase $key }}={{ $value }}
  {{- end }}
{{- end }}
{{ include "trimtab.planningFlags" . }}
{{- include "trimtab.ownSchedulerFlags" . }}
{{- include "trimtab.flags" (dict "path" "cmdOptions" "options" (omit $values.cmdOptions "dry-run") "owned" $owned) }}
{{- if $lasting }}
port: 10258
replicas: {{ $values.replicas }}
annotations: {{ toJson $values.deploymentAnnotations }}
budget: {{ toJson $values.podDisruptionBudget }}
livenessProbe: {{ toJson $values.livenessProbe }}
  {{- if and $live (not $elects) }}
# With no Lease, the old pod must stop before the new one starts.
strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
{{- end }}
{{- with $certificate }}
mounts: [{name: webhook, mountPath: /etc/webhook, readOnly: true}]
volumes: [{name: webhook, secret: {secretName: {{ . }}}}]
{{- end }}
resources: {{ toJson $values.resources }}
initContainers: {{ toJson $values.initContainers }}
files: {{- $files | nindent 2 }}
serviceAccount: {{ $values.serviceAccount.name | default "" | quote }}
clusterRules:
{{- include "trimtab.reads" (dict "root" . "verbs" (list "list" "watch") "files" $files "planning" true) }}
{{- include "trimtab.usageReads" . }}
{{- include "trimtab.editRules" . }}
{{- if $live }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if regexMatch "MakeRoom|Consolidate" (include "trimtab.policy" .) }}
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- end }}
{{- end }}
{{- range $values.rbac.extraRules }}
- {{ toJson . }}
{{- end }}
rules:
{{- $verbs := empty $live | ternary "get" "get, create, patch" }}
{{- /* A standby answers the webhook too, and learns of the leader's moves from the state. */}}
{{- include "trimtab.stateRule" (dict "root" . "verbs" (print $verbs (empty $certificate | ternary "" ", list, watch"))) }}
{{- if and $live $elects }}
  {{- include "trimtab.ownLease" (dict "root" . "lease" $lease "fix" "set leaderElection.resourceName to a name of this one's own") }}
  {{- include "trimtab.leaseRules" $lease }}
{{- end }}
{{- include "trimtab.usageSecrets" . }}
{{- end }}
