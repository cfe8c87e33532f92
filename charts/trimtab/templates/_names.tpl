{{/* Names and labels. */}}

{{- define "trimtab.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- /* A CronJob's name has at most 52 characters, and "-descheduler" takes 12. */}}
{{- .Values.fullnameOverride | default $joined | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "trimtab.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- define "trimtab.selector" -}}
app.kubernetes.io/name: {{ .root.Values.nameOverride | default .root.Chart.Name | quote }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Takes root, component and optionally labels. No label of the user's can replace the selector's. */}}
{{- define "trimtab.labels" -}}
{{- $about := dict "app.kubernetes.io/version" .root.Chart.AppVersion "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- merge (include "trimtab.selector" . | fromYaml) (.labels | default dict) .root.Values.commonLabels $about | toYaml }}
{{- end }}

{{/* Takes root and component, and optionally name, namespace, clusterWide, labels and annotations. */}}
{{- define "trimtab.metadata" -}}
metadata:
  name: {{ .name | default (printf "%s-%s" (include "trimtab.fullname" .root) .component) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default (include "trimtab.namespace" .root) | quote }}
  {{- end }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/*
The ConfigMap with a component's files. Takes root and component. The descheduler's is not named after it, since a `move`
or a `drain` keeps its state under that name. If one has done so in this release's ConfigMap, Helm must not delete that.
*/}}
{{- define "trimtab.filesName" -}}
{{- $name := printf "%s-%s" (include "trimtab.fullname" .root) .component }}
{{- if eq .component "descheduler" }}
  {{- $found := lookup "v1" "ConfigMap" (include "trimtab.namespace" .root) $name }}
  {{- $ours := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) .root.Release.Name }}
  {{- $state := pick ($found.data | default dict) "brake.json" "backoff.json" "paused" }}
  {{- if not (and $ours $state) }}{{ $name = printf "%s-policy" (include "trimtab.fullname" .root) }}{{ end }}
{{- end }}
{{- $name }}
{{- end }}
