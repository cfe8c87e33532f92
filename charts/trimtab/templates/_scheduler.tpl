{{- define "trimtab.scheduler" -}}
{{- $values := .Values.scheduler }}
{{- $config := include "trimtab.schedulerConfig" $values.config }}
{{- $served := include "trimtab.served" . | trim | splitList " " }}
{{- /* The role must name the Lease, so the chart chooses it, by the program's own rule. */}}
{{- $name := regexReplaceAll "[^a-z0-9]+" (first $served | lower) "-" | trimAll "-" }}
{{- $name = hasPrefix "trimtab" $name | ternary $name (printf "trimtab-%s" $name) }}
{{- $name = has "default-scheduler" $served | ternary "kube-scheduler" $name }}
{{- $given := $values.config.leaderElection | default dict }}
{{- $lease := dict "name" ($given.resourceName | default $name) "namespace" ($given.resourceNamespace | default "kube-system") }}
{{- $owned := dict "config" "scheduler.config" "scheduler-name" "scheduler.config" "leader-elect" "scheduler.config.leaderElection" }}
args:
- scheduler
- --config=/etc/trimtab/scheduler.yaml
- --leader-elect=true
- --leader-elect-resource-namespace={{ $lease.namespace }}
- --leader-elect-resource-name={{ $lease.name }}
{{- include "trimtab.pluginFlags" . }}
{{- include "trimtab.flags" (dict "path" "scheduler.cmdOptions" "options" $values.cmdOptions "owned" $owned) }}
port: 10259
replicas: {{ $values.replicas }}
resources: {{ toJson $values.resources }}
pod: {{ toJson $values.pod }}
files:
  scheduler.yaml: {{ toJson $config }}
  {{- include "trimtab.pluginFiles" . | indent 2 }}
clusterRules:
{{- include "trimtab.reads" (dict "root" . "verbs" (list "list" "watch") "files" $config) }}
- {apiGroups: [""], resources: [pods/binding], verbs: [create]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [patch]}
{{- if .Values.rbac.devices }}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, create, patch, delete]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
{{- end }}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
rules:
{{- include "trimtab.ownLease" (dict "root" . "lease" $lease "fix" "give this one another schedulerName in scheduler.config") }}
{{- include "trimtab.leaseRules" $lease }}
{{- end }}
