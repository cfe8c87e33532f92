{{/*
A webhook's certificate and Service. Takes root, component, server (the component that answers), path, certManager and
secret. It adds `clientConfig` and the annotations `injection` to that dict, for the webhook's configuration.
*/}}
{{- define "trimtab.webhookServing" -}}
{{- $name := printf "%s-%s" (include "trimtab.fullname" .root) .component }}
{{- $namespace := include "trimtab.namespace" .root }}
{{- $host := printf "%s.%s.svc" $name $namespace }}
{{- $selector := include "trimtab.selector" (dict "root" .root "component" .server) | fromYaml }}
{{- $certManager := .certManager | default dict }}
{{- $_ := set . "clientConfig" (dict "service" (dict "namespace" $namespace "name" $name "path" .path)) }}
{{- if $certManager.enabled }}
  {{- $_ := set . "injection" (dict "cert-manager.io/inject-ca-from" (printf "%s/%s" $namespace $name)) }}
  {{- if not $certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "trimtab.metadata" . }}
spec:
  selfSigned: {}
  {{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "trimtab.metadata" . }}
spec:
  secretName: {{ .secret }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ $certManager.issuerRef | default (dict "name" $name) | toJson }}
{{- else }}
  {{- $data := (lookup "v1" "Secret" $namespace .secret).data }}
  {{- if not $data }}
    {{- $ca := genCA (print $name "-ca") 3650 }}
    {{- $pair := genSignedCert $name nil (list $host) 3650 $ca }}
    {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
  {{- end }}
  {{- $_ := set .clientConfig "caBundle" (get $data "ca.crt") }}
---
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" . }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" . }}
spec:
  {{- range $key, $value := pick .root.Values.service "ipFamilyPolicy" "ipFamilies" }}
    {{- if $value }}{{ dict $key $value | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: web}
{{- end }}
