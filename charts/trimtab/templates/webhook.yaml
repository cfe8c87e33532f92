{{- with $secret := include "trimtab.webhookSecret" . }}
{{- $steer := include "trimtab.steer" $ | fromYaml }}
{{- $this := dict "root" $ "component" "webhook" }}
{{- $name := printf "%s-webhook" (include "trimtab.fullname" $) }}
{{- $namespace := include "trimtab.namespace" $ }}
{{- $host := printf "%s.%s.svc" $name $namespace }}
{{- $selector := include "trimtab.selector" (dict "root" $ "component" "descheduler") | fromYaml }}
{{- $authority := "" }}
{{- $annotations := dict }}
{{- if dig "certManager" "enabled" false $steer }}
  {{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" $namespace $name) }}
  {{- if not $steer.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "trimtab.metadata" $this }}
spec:
  selfSigned: {}
  {{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "trimtab.metadata" $this }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ $steer.certManager.issuerRef | default (dict "name" $name) | toJson }}
{{- else }}
  {{- $data := (lookup "v1" "Secret" $namespace $secret).data }}
  {{- if not $data }}
    {{- $ca := genCA (print $name "-ca") 3650 }}
    {{- $pair := genSignedCert $name nil (list $host) 3650 $ca }}
    {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
  {{- end }}
  {{- $authority = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" $this }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" $this }}
spec:
  {{- range $key, $value := pick $.Values.service "ipFamilyPolicy" "ipFamilies" }}
    {{- if $value }}{{ dict $key $value | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: web}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "trimtab.metadata" (merge (dict "clusterWide" true "annotations" $annotations) $this) }}
webhooks:
  - name: steer.trimtab.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: {{ quote $namespace }}, name: {{ $name }}, path: /steer}
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    failurePolicy: Ignore
    timeoutSeconds: {{ $steer.timeoutSeconds | default 2 }}
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: trimtab.io/steer, operator: NotIn, values: ["false"]}  # on trimtab's own pods
    matchConditions:
      - name: may-be-a-replacement
        expression: >-
          !has(object.spec.nodeName) && has(object.metadata.ownerReferences)
          && object.metadata.ownerReferences.exists(o, has(o.controller) && o.controller && o.kind != 'DaemonSet')
{{- end }}
