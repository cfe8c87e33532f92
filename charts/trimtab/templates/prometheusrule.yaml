{{- $values := .Values.prometheusRule }}
{{- $unknown := $values.disabled }}
{{- range $path, $_ := .Files.Glob "alerts/*.yaml" }}
  {{- range ($.Files.Get $path | fromYaml).rules }}{{ $unknown = without $unknown .alert }}{{ end }}
{{- end }}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled: there is no alert named %s" (join " or " .)) }}{{ end }}

{{- range $name, $it := include "trimtab.components" . | fromYaml }}
{{- $rules := ($.Files.Get (printf "alerts/%s.yaml" $name) | fromYaml).rules }}
{{- if and $values.enabled $it.port $rules }}
{{- $job := printf "%s-%s" (include "trimtab.fullname" $) $name }}
{{- $namespace := include "trimtab.namespace" $ }}
{{- $scope := printf "job=%q, namespace=%q" $job $namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "trimtab.metadata" (dict "root" $ "component" $name "namespace" $.Values.serviceMonitor.namespace "labels" $values.additionalLabels) }}
spec:
  groups:
    - name: {{ $job }}
      rules:
        {{- range $rules }}
        {{- if not (has .alert $values.disabled) }}
        {{- $expr := replace "${maxEvictions}" (toJson $values.maxEvictions) .expr }}
        {{- if contains "${stall}" $expr }}{{ $expr = replace "${stall}" (include "trimtab.stallSeconds" $) $expr }}{{ end }}
        - alert: {{ .alert }}
          expr: {{ include "trimtab.query" (dict "expr" $expr "scope" $scope) | toJson }}
          for: {{ .for | default "0m" }}
          labels: {severity: {{ .severity | default "warning" }}, job: {{ $job }}, namespace: {{ quote $namespace }}}
          annotations:
            summary: {{ replace "$scope" $scope .summary | toJson }}
            {{- if $values.runbookUrl }}
            runbook_url: {{ printf "%s#%s" $values.runbookUrl (lower .alert) | quote }}
            {{- else }}
            runbook: docs/operations.md#{{ lower .alert }}
            {{- end }}
        {{- end }}
        {{- end }}
{{- end }}
{{- end }}
