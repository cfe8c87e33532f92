{{- /*
Runs `trimtab cleanup` once the descheduler or the interceptor has lost the right to undo its own edits: after an
uninstall, and after an upgrade that takes the right away. Any earlier, and it could begin another move. So the Job
brings rights of its own.

Only Helm itself runs these hooks in order. Argo CD hangs on those that are cluster-wide, and what `helm template` prints
is applied at once. Neither can look into the cluster, which is how they are told apart.
*/}}
{{- $name := printf "%s-cleanup" (include "trimtab.fullname" .) }}
{{- $components := include "trimtab.components" . | fromYaml }}
{{- $hooks := list }}
{{- $before := list }}
{{- range $editor, $edits := dict "descheduler" (include "trimtab.edits" .) "interceptor" (include "trimtab.intercepts" .) }}
  {{- if $edits }}
    {{- $hooks = append $hooks "post-delete" }}
    {{- $before = concat $before (get $components $editor).clusterRules }}
  {{- else if and $.Values.rbac.create $.Release.IsUpgrade }}
    {{- $role := printf "%s-%s" (include "trimtab.fullname" $) $editor }}
    {{- $rules := (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $role).rules }}
    {{- range $rules }}
      {{- $rule := merge (dict) . (dict "verbs" list "resources" list) }}
      {{- if and (has "patch" $rule.verbs) (has "pods" $rule.resources) (not (has . $.Values.rbac.extraRules)) }}
        {{- $hooks = append $hooks "post-upgrade" }}
        {{- $before = concat $before $rules }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $when := uniq $hooks | sortAlpha | join "," }}
{{- $wanted := and .Values.rbac.create $when }}
{{- if and $wanted (not (kindIs "bool" .Values.cleanupHook)) }}{{ $wanted = lookup "v1" "Namespace" "" "kube-system" }}{{ end }}
{{- if and $wanted (ne (toString .Values.cleanupHook) "false") }}
{{- $hook := dict "helm.sh/hook" $when "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $this := dict "root" . "component" "cleanup" "annotations" $hook }}
{{- $everywhere := include "trimtab.metadata" (merge (dict "clusterWide" true) $this) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" $this }}
{{- if include "trimtab.confined" . }}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $hook }}
{{- include "trimtab.confinement" (dict "root" . "component" "cleanup" "account" $name "annotations" $first) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ $everywhere }}
rules:
- {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
{{- /* Of their writes, those that undo something. */}}
{{- $undoes := list "pods" "pods/eviction" "nodes" "replicasets/finalizers" }}
{{- range uniq $before }}
  {{- if and .resources (has (first .resources) $undoes) (without .verbs "get" "list" "watch") }}
- {{ dict "apiGroups" .apiGroups "resources" (slice .resources 0 1) "verbs" .verbs | toJson }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ $everywhere }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ include "trimtab.namespace" . | quote }}}
---
{{- $args := list "cleanup" (printf "--state-configmap=%s" (include "trimtab.state" .)) }}
{{- $it := dict "serviceAccount" $name "args" $args "resources" .Values.resources }}
apiVersion: batch/v1
kind: Job
{{ include "trimtab.metadata" (dict "root" . "component" "cleanup" "annotations" (merge (dict "helm.sh/hook-weight" "1") $hook)) }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240  # within Helm's default timeout
  template: {{- include "trimtab.pod" (dict "root" . "component" "cleanup" "it" $it) | trim | nindent 4 }}
{{- end }}
