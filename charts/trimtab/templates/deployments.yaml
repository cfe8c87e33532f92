{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $name "it" $it }}
{{- if $it.port }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "trimtab.metadata" (merge (dict "annotations" $it.annotations) $this) }}
spec:
  replicas: {{ $it.replicas }}
  strategy: {{ $it.strategy | default (dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 1 "maxUnavailable" 0)) | toJson }}
  selector:
    matchLabels: {{- include "trimtab.selector" $this | nindent 6 }}
  template: {{- include "trimtab.pod" $this | trim | nindent 4 }}
{{- end }}
{{- $budget := $it.budget | default dict }}
{{- if dig "enabled" (gt (int $it.replicas) 1) $budget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "trimtab.metadata" (merge (dict "annotations" $budget.annotations) $this) }}
spec:
  {{- if $budget.minAvailable }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ has $budget.maxUnavailable (list nil "") | ternary 1 $budget.maxUnavailable }}
  {{- end }}
  unhealthyPodEvictionPolicy: {{ $budget.unhealthyPodEvictionPolicy | default "AlwaysAllow" }}
  selector:
    matchLabels: {{- include "trimtab.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
