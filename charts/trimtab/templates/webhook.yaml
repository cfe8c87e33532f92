{{- with $secret := include "trimtab.webhookSecret" . }}
{{- $steer := include "trimtab.steer" $ | fromYaml }}
{{- $hook := dict "root" $ "component" "webhook" "server" "descheduler" "path" "/steer" "certManager" $steer.certManager "secret" $secret }}
{{- include "trimtab.webhookServing" $hook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "trimtab.metadata" (merge (dict "clusterWide" true "annotations" $hook.injection) $hook) }}
webhooks:
  - name: steer.trimtab.io
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $hook.clientConfig }}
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
