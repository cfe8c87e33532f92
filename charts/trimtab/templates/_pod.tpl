{{- define "trimtab.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Takes a list of root and a context. OpenShift gives each project its user and group, and refuses the image's. */}}
{{- define "trimtab.securityContext" -}}
{{- $context := last . | default dict }}
{{- if (first .).Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  {{- range $key, $id := pick $context "runAsUser" "runAsGroup" "fsGroup" }}
    {{- if eq (int $id) 65532 }}{{ $context = omit $context $key }}{{ end }}
  {{- end }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{/* A pod template. Takes root, component, and `it`: that component's description. */}}
{{- define "trimtab.pod" -}}
{{- $it := .it }}
{{- $pod := deepCopy .root.Values }}
{{- range $key, $value := $it.pod }}{{ $_ := set $pod $key $value }}{{ end }}
{{- $selector := include "trimtab.selector" . | fromYaml }}
{{- if (include "trimtab.steer" .root | fromYaml).enabled }}
  {{- $_ := set $pod "podLabels" (merge (dict "trimtab.io/steer" "false") ($pod.podLabels | default dict)) }}
{{- end }}
metadata:
  labels: {{- include "trimtab.labels" (merge (dict "labels" $pod.podLabels) .) | nindent 4 }}
  annotations: {{- merge (dict "checksum/files" (toJson $it.files | sha256sum)) ($pod.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ quote $it.serviceAccount }}
  {{- if hasKey $pod "automountServiceAccountToken" }}
  automountServiceAccountToken: {{ $pod.automountServiceAccountToken }}
  {{- end }}
  enableServiceLinks: false
  restartPolicy: {{ empty $it.port | ternary "Never" "Always" }}
  {{- range $key, $value := pick $pod "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "dnsConfig" "topologySpreadConstraints" }}
    {{- if $value }}{{ dict $key $value | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  {{- if and (gt (int $it.replicas) 1) (not $pod.topologySpreadConstraints) }}
  topologySpreadConstraints:
    {{- range $key, $when := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
    - topologyKey: {{ $key }}
      whenUnsatisfiable: {{ $when }}
      maxSkew: 1
      nodeTaintsPolicy: Honor
      matchLabelKeys: [pod-template-hash]
      labelSelector:
        matchLabels: {{- toYaml $selector | nindent 10 }}
    {{- end }}
  {{- end }}
  securityContext: {{- include "trimtab.securityContext" (list .root $pod.podSecurityContext) | nindent 4 }}
  {{- with $it.initContainers }}
  initContainers: {{- toYaml . | nindent 4 }}
  {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ include "trimtab.image" .root | quote }}
      imagePullPolicy: {{ .root.Values.image.pullPolicy }}
      command: [trimtab]
      args: {{- toYaml $it.args | nindent 8 }}
      {{- with concat ($it.env | default list) ($pod.extraEnv | default list) }}
      env: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $it.port }}{{ include "trimtab.probes" $it | nindent 6 }}{{ end }}
      resources: {{- toYaml $it.resources | nindent 8 }}
      securityContext: {{- include "trimtab.securityContext" (list .root $pod.securityContext) | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        {{- if $it.files }}
        - {name: files, mountPath: /etc/trimtab, readOnly: true}
        {{- end }}
        {{- with concat ($it.mounts | default list) ($pod.extraVolumeMounts | default list) ($pod.extraServiceAccountVolumeMounts | default list) }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    {{- if $it.files }}
    - {name: files, configMap: {name: {{ include "trimtab.filesName" . }}}}
    {{- end }}
    {{- with concat ($it.volumes | default list) ($pod.extraVolumes | default list) ($pod.extraServiceAccountVolumes | default list) }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{/* Takes a component's description. A plan shares the interpreter with the probes, so they are patient. */}}
{{- define "trimtab.probes" -}}
{{- $alive := dict "path" "/healthz" "port" "web" "scheme" .scheme }}
{{- $liveness := dict "httpGet" $alive "periodSeconds" 20 "timeoutSeconds" 10 "failureThreshold" 6 -}}
ports:
  - {name: web, containerPort: {{ .port }}}
startupProbe: {httpGet: {{ toJson $alive }}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
livenessProbe: {{ merge (.livenessProbe | default dict) $liveness | toJson }}
readinessProbe: {httpGet: {{ merge (dict "path" .readyPath) $alive | toJson }}, periodSeconds: 10, timeoutSeconds: 10}
{{- end }}
