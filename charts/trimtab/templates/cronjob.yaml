{{- if and .Values.descheduler.enabled (eq (include "trimtab.kind" .) "CronJob") }}
{{- $this := dict "root" . "component" "descheduler" "it" (include "trimtab.components" . | fromYaml).descheduler }}
apiVersion: batch/v1
kind: CronJob
{{ include "trimtab.metadata" (merge (dict "labels" .Values.cronJobLabels "annotations" .Values.cronJobAnnotations) $this) }}
spec:
  schedule: {{ .Values.schedule | default "*/2 * * * *" | quote }}
  concurrencyPolicy: Forbid
  {{- pick .Values "suspend" "timeZone" "startingDeadlineSeconds" "successfulJobsHistoryLimit" "failedJobsHistoryLimit" | toYaml | nindent 2 }}
  jobTemplate:
    metadata:
      labels: {{- include "trimtab.labels" (merge (dict "labels" .Values.jobLabels) $this) | nindent 8 }}
      {{- with .Values.jobAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      backoffLimit: 0  # a retry would get the policy's eviction limits afresh
      {{- with pick .Values "ttlSecondsAfterFinished" "activeDeadlineSeconds" }}{{ toYaml . | nindent 6 }}{{ end }}
      template: {{- include "trimtab.pod" $this | trim | nindent 8 }}
{{- end }}
