{{- $values := include "trimtab.interceptorValues" . | fromYaml }}
{{- if $values.enabled }}
{{- $hook := dict "root" . "component" "interceptor-webhook" "server" "interceptor" "path" "/evict" "certManager" $values.certManager "secret" (include "trimtab.interceptorSecret" .) }}
{{- include "trimtab.webhookServing" $hook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "trimtab.metadata" (merge (dict "clusterWide" true "annotations" $hook.injection) $hook) }}
webhooks:
  - name: evict.trimtab.io
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $hook.clientConfig }}
    failurePolicy: Ignore
    timeoutSeconds: {{ $values.timeoutSeconds }}
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
    {{- $optOut := dict "key" "trimtab.io/intercept" "operator" "NotIn" "values" (list "false") }}
    namespaceSelector: {{ $values.namespaceSelector | default (dict "matchExpressions" (list $optOut)) | toJson }}
{{- end }}
