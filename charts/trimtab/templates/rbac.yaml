{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $name }}
{{- $account := eq $name "descheduler" | ternary $.Values.serviceAccount (dict "create" true) }}
{{- if $account.create }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" (merge (dict "name" $it.serviceAccount "annotations" $account.annotations) $this) }}
{{- if hasKey $account "automountServiceAccountToken" }}
automountServiceAccountToken: {{ $account.automountServiceAccountToken }}
{{- end }}
{{- end }}

{{- /* The rules by namespace. Those under "" hold in the whole cluster. */}}
{{- $roles := dict "" $it.clusterRules }}
{{- range $it.rules }}{{ $_ := set $roles .namespace (append (get $roles .namespace | default list) .rule) }}{{ end }}
{{- range $namespace, $rules := $.Values.rbac.create | ternary $roles dict }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := include "trimtab.metadata" (merge (dict "namespace" $namespace "clusterWide" (empty $namespace)) $this) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "trimtab.fullname" $ }}-{{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $it.serviceAccount }}, namespace: {{ include "trimtab.namespace" $ | quote }}}
{{- end }}
{{- end }}
