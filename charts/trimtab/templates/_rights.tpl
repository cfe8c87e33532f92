{{/* Rules that several components need. */}}

{{/* What the engine reads. Takes root, verbs, files (the component's) and planning (false for the scheduler). */}}
{{- define "trimtab.reads" -}}
{{- $reads := list
  (list "" "namespaces nodes persistentvolumeclaims persistentvolumes pods replicationcontrollers services")
  (list "apps" "replicasets statefulsets")
  (list "policy" "poddisruptionbudgets")
  (list "storage.k8s.io" "csidrivers csinodes csistoragecapacities storageclasses volumeattachments") }}
{{- if .planning }}
  {{- $reads = concat $reads (list
    (list "" "resourcequotas")
    (list "admissionregistration.k8s.io" "mutatingwebhookconfigurations validatingwebhookconfigurations")
    (list "apps" "deployments")
    (list "autoscaling" "horizontalpodautoscalers")
    (list "batch" "jobs")
    (list "karpenter.sh" "nodepools")
    (list "networking.k8s.io" "networkpolicies")
    (list "scheduling.k8s.io" "priorityclasses")) }}
{{- end }}
{{- if regexMatch "MoveToData|StorageLocality" .files }}
  {{- $reads = append $reads (list "longhorn.io" "nodes replicas") }}
{{- end }}
{{- if .root.Values.rbac.devices }}
  {{- $templates := empty .planning | ternary "" " resourceclaimtemplates" }}
  {{- $reads = append $reads (list "resource.k8s.io" (print "deviceclasses resourceclaims resourceslices" $templates)) }}
{{- end }}
{{- range $reads }}
- {{ dict "apiGroups" (list (first .)) "resources" (last . | splitList " ") "verbs" $.verbs | toJson }}
{{- end }}
{{- range .root.Values.rbac.extraReads }}
- {{ merge (dict "verbs" $.verbs) . | toJson }}
{{- end }}
{{- end }}

{{/* Measured usage, if the policy asks for it or packs: a cluster rule, and a rule for the one Secret that it names. */}}
{{- define "trimtab.usageReads" -}}
{{- if regexMatch "KubernetesMetrics|metricsServer|metricsCollector|Consolidate|HighNodeUtilization" (include "trimtab.policy" .) }}
- {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
{{- end }}
{{- end }}

{{- define "trimtab.usageSecrets" -}}
{{- range (include "trimtab.policy" . | fromYaml).metricsProviders }}
  {{- with dig "prometheus" "authToken" "secretReference" nil . }}
- namespace: {{ required "deschedulerPolicy: a secretReference needs a namespace" .namespace | quote }}
  rule:
    apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ required "deschedulerPolicy: a secretReference needs a name" .name | quote }}]
    verbs: [get]
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes namespace and name. A POST has no name yet, so `create` cannot be narrowed to one. */}}
{{- define "trimtab.leaseRules" }}
- namespace: {{ quote .namespace }}
  rule: {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- namespace: {{ quote .namespace }}
  rule: {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote .name }}], verbs: [get, update]}
{{- end }}

{{/*
Fails if another release's role names this Lease, since one of the two would stand by for ever.
Takes root, lease and fix.
*/}}
{{- define "trimtab.ownLease" -}}
{{- if .root.Values.rbac.create }}
  {{- range $role := (lookup "rbac.authorization.k8s.io/v1" "Role" .lease.namespace "").items }}
    {{- $notes := $role.metadata.annotations | default dict }}
    {{- $release := printf "%s/%s" (get $notes "meta.helm.sh/release-namespace") (get $notes "meta.helm.sh/release-name") }}
    {{- $component := dig "labels" "app.kubernetes.io/component" "" $role.metadata }}
    {{- if and (has $component (list "descheduler" "scheduler")) (not (has $release (list "/" (printf "%s/%s" $.root.Release.Namespace $.root.Release.Name)))) }}
      {{- range $role.rules }}
        {{- if and (has "leases" (.resources | default list)) (has $.lease.name (.resourceNames | default list)) }}
          {{- fail (printf "the release %s uses the Lease %s/%s too, so only one of the two would ever work: %s" $release $.lease.namespace $.lease.name $.fix) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes root and verbs, between commas. */}}
{{- define "trimtab.stateRule" }}
- namespace: {{ include "trimtab.namespace" .root | quote }}
  rule: {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "trimtab.state" .root | base }}], verbs: [{{ .verbs }}]}
{{- end }}
