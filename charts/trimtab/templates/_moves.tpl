{{/* Surges and steering. `surge: true` is short for `surge: {enabled: true}`, and a release from before them has neither. */}}

{{- define "trimtab.surge" -}}
{{ kindIs "map" .Values.surge | ternary .Values.surge (dict "enabled" .Values.surge) | toYaml }}
{{- end }}

{{- define "trimtab.steer" -}}
{{ kindIs "map" .Values.steer | ternary .Values.steer (dict "enabled" .Values.steer) | toYaml }}
{{- end }}

{{- define "trimtab.moveFlags" -}}
{{- range $way := list "surge" "steer" }}
  {{- if (include (print "trimtab." $way) $ | fromYaml).enabled }}
- --{{ $way }}
  {{- end }}
{{- end }}
{{- end }}

{{/* With these, the page and the sentinel make the plan that the descheduler would. */}}
{{- define "trimtab.deschedulersFlags" -}}
{{- include "trimtab.ownSchedulerFlags" . }}
{{- include "trimtab.moveFlags" . }}
{{- if .Values.allowOutage }}
- --allow-outage
{{- end }}
{{- $shared := pick .Values.cmdOptions "allow-unverified" "allow-pending" "move-jobs" "no-outage" "no-surge" "own-scheduler" "kubernetes-version" }}
{{- include "trimtab.flags" (dict "path" "cmdOptions" "options" $shared "owned" dict) }}
{{- end }}

{{/* Not empty if it may surge: wherever it can, or only where needed, which takes no flag. */}}
{{- define "trimtab.maySurge" -}}
{{- $surge := include "trimtab.surge" . | fromYaml }}
{{- if or $surge.enabled $surge.whereNeeded }}true{{ end }}
{{- end }}

{{/* Not empty if the descheduler edits pods. */}}
{{- define "trimtab.edits" -}}
{{ if and .Values.descheduler.enabled (include "trimtab.live" .) (or (include "trimtab.maySurge" .) (include "trimtab.moveFlags" .)) }}true{{ end }}
{{- end }}

{{/* Not empty if it serves the webhook: the name of the Secret with its certificate. Helm cannot adopt cert-manager's. */}}
{{- define "trimtab.webhookSecret" -}}
{{- $steer := include "trimtab.steer" . | fromYaml }}
{{- if and $steer.enabled (include "trimtab.edits" .) }}
  {{- include "trimtab.fullname" . }}-webhook{{ if dig "certManager" "enabled" false $steer }}-issued{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if whoever edits pods gets the admission policy. */}}
{{- define "trimtab.confined" -}}
{{ if dig "enabled" true (.Values.admissionPolicy | default dict) }}true{{ end }}
{{- end }}

{{/*
What the admission plugin OwnerReferencesPermissionEnforcement asks of whoever changes a pod's owners, and of whoever
sets blockOwnerDeletion. OpenShift runs it. Nothing uses these rights, and the admission policy refuses a deletion.
*/}}
{{- define "trimtab.ownerRules" -}}
{{- if or (include "trimtab.surge" . | fromYaml).ownerRights (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
- {apiGroups: [""], resources: [pods], verbs: [delete]}
- {apiGroups: [apps], resources: [replicasets/finalizers], verbs: [update]}
{{- end }}
{{- end }}

{{- define "trimtab.editRules" -}}
{{- if include "trimtab.edits" . }}
- {apiGroups: [""], resources: [pods{{ if include "trimtab.webhookSecret" . }}, pods/status{{ end }}], verbs: [patch]}
  {{- if include "trimtab.maySurge" . }}{{ include "trimtab.ownerRules" . }}{{ end }}
{{- end }}
{{- end }}

{{/* The admission policy and its binding. Takes root, component, account and optionally annotations. */}}
{{- define "trimtab.confinement" -}}
{{- $metadata := include "trimtab.metadata" (merge (dict "clusterWide" true) .) }}
{{- $user := printf "system:serviceaccount:%s:%s" (include "trimtab.namespace" .root) .account }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ $metadata }}
spec:
  matchConditions:
    - {name: trimtab, expression: {{ printf "request.userInfo.username == %q" $user | toJson }}}
  {{- .root.Files.Get "admission-policy.yaml" | fromYaml | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ $metadata }}
spec:
  policyName: {{ include "trimtab.fullname" .root }}-{{ .component }}
  validationActions: [Deny]
{{- end }}
