{{- /* Mistakes that the schema cannot put into words. This file makes no resource. */}}
{{- with .Values }}
{{- if not (or .descheduler.enabled (include "trimtab.interceptorValues" $ | fromYaml).enabled .scheduler.enabled .sentinel.enabled .ui.enabled .dashboards.enabled) }}
  {{- fail "nothing is enabled: set descheduler.enabled, interceptor.enabled, scheduler.enabled, sentinel.enabled or ui.enabled" }}
{{- end }}
{{- if hasSuffix "/descheduler/descheduler" .image.repository }}
  {{- fail "image.repository names upstream's descheduler: set it, and image.tag, to your build of trimtab" }}
{{- end }}
{{- if and .command (ne (toJson .command) `["/bin/descheduler"]`) }}
  {{- fail "command cannot be changed: remove it, and give flags in cmdOptions" }}
{{- end }}
{{- range .ports }}
  {{- if ne (int .containerPort) 10258 }}{{ fail "ports cannot be changed: the descheduler serves on 10258" }}{{ end }}
{{- end }}
{{- with .podDisruptionBudget }}
  {{- if and .minAvailable .maxUnavailable }}
    {{- fail "give podDisruptionBudget.minAvailable or podDisruptionBudget.maxUnavailable, but not both" }}
  {{- end }}
{{- end }}
{{- if and (eq (include "trimtab.kind" $) "CronJob") (gt (int .replicas) 1) }}
  {{- fail "replicas must be 1 for a CronJob: for high availability, set kind to Deployment" }}
{{- end }}
{{- if and .descheduler.enabled (include "trimtab.steer" $ | fromYaml).enabled (not (include "trimtab.scrapable" $)) }}
  {{- fail "steer serves a webhook, which a CronJob cannot: set kind to Deployment, and give any schedule in cmdOptions.schedule" }}
{{- end }}
{{- if and (or (include "trimtab.maySurge" $) (include "trimtab.moveFlags" $)) (has (dig "no-verify" false .cmdOptions | toString) (list "true" "<nil>")) }}
  {{- fail "surge and steer need verified moves: remove cmdOptions.no-verify" }}
{{- end }}
{{- if and (or (include "trimtab.edits" $) (include "trimtab.intercepts" $)) (include "trimtab.confined" $) (semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version) }}
  {{- fail "the admission policy for surge, steer and the interceptor needs Kubernetes 1.30: with admissionPolicy.enabled=false, trimtab may patch any field of a pod" }}
{{- end }}
{{- if lt (include "trimtab.seconds" .deschedulingInterval | int) 1 }}
  {{- fail "deschedulingInterval must be at least 1s: for single cycles, set kind to CronJob" }}
{{- end }}
{{- if .deschedulerPolicy.strategies }}
  {{- fail "deschedulerPolicy.strategies is of v1alpha1, and the default profile would run in its place: write it as profiles" }}
{{- end }}
{{- if and (not .serviceAccount.create) (not .serviceAccount.name) }}
  {{- fail "serviceAccount.name is required when serviceAccount.create is false" }}
{{- end }}
{{- if and .sentinel.slack.existingSecret .sentinel.slack.webhookUrl }}
  {{- fail "give sentinel.slack.existingSecret or sentinel.slack.webhookUrl, but not both" }}
{{- end }}
{{- end }}
