{{/* `interceptor: true` is short for `interceptor: {enabled: true}`, and a release from before it has neither. */}}
{{- define "trimtab.interceptorValues" -}}
{{- $given := kindIs "map" .Values.interceptor | ternary .Values.interceptor (dict "enabled" .Values.interceptor) }}
{{- $values := dict "replicas" 2 "recoveryTimeout" "5m" "timeoutSeconds" 10 "certManager" dict "cmdOptions" dict "pod" dict }}
{{- $_ := set $values "resources" (dict "requests" (dict "cpu" "100m" "memory" "192Mi")) }}
{{- range $key, $value := $given }}{{ $_ := set $values $key $value }}{{ end }}
{{- toYaml $values }}
{{- end }}

{{/* Not empty if the interceptor edits pods. */}}
{{- define "trimtab.intercepts" -}}
{{ if and (include "trimtab.interceptorValues" . | fromYaml).enabled (include "trimtab.live" .) }}true{{ end }}
{{- end }}

{{- define "trimtab.interceptorSecret" -}}
{{- $issued := (include "trimtab.interceptorValues" . | fromYaml).certManager.enabled }}
{{- include "trimtab.fullname" . }}-interceptor-webhook{{ if $issued }}-issued{{ end }}
{{- end }}

{{- define "trimtab.interceptor" -}}
{{- $values := include "trimtab.interceptorValues" . | fromYaml }}
{{- $live := include "trimtab.live" . }}
{{- $owned := dict "state-configmap" "" "dry-run" "dryRun" "replicas" "interceptor.replicas" "recovery-timeout" "interceptor.recoveryTimeout" "tls-cert-file" "interceptor.certManager" "tls-private-key-file" "interceptor.certManager" }}
args:
- interceptor
- --dry-run={{ empty $live }}
- --state-configmap={{ include "trimtab.state" . }}
- --recovery-timeout={{ $values.recoveryTimeout }}
- --replicas={{ max 2 $values.replicas }}
- --tls-cert-file=/etc/webhook/tls.crt
- --tls-private-key-file=/etc/webhook/tls.key
{{- include "trimtab.flags" (dict "path" "interceptor.cmdOptions" "options" $values.cmdOptions "owned" $owned) }}
port: 10258
replicas: {{ $values.replicas }}
{{- if gt (int $values.replicas) 1 }}
# No more may answer at once than --replicas says.
strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- end }}
mounts: [{name: webhook, mountPath: /etc/webhook, readOnly: true}]
volumes: [{name: webhook, secret: {secretName: {{ include "trimtab.interceptorSecret" . }}}}]
resources: {{ toJson $values.resources }}
pod: {{ toJson $values.pod }}
clusterRules:
- {apiGroups: [""], resources: [namespaces, nodes, persistentvolumeclaims, pods, replicationcontrollers, resourcequotas, services], verbs: [list, watch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- if $live }}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- include "trimtab.ownerRules" . }}
{{- end }}
rules:
{{- include "trimtab.stateRule" (dict "root" . "verbs" (empty $live | ternary "get" "get, create, patch")) }}
{{- end }}
