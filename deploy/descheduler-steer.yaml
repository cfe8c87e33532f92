# For `trimtab descheduler --steer` as a Deployment, beside descheduler-addon-role.yaml. Apply
# descheduler-admission-policy.yaml first: without it, the right to patch pods covers their images too.
#
# Label the descheduler's pods app=descheduler and trimtab.io/steer=false, mount the Secret trimtab-webhook, and name its
# files in --tls-cert-file and --tls-private-key-file. Without cert-manager, remove the last two objects, make that
# Secret yourself for trimtab-webhook.kube-system.svc, and put its authority in the webhook's clientConfig.caBundle.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-descheduler-steer
rules:
  - apiGroups: [""]
    resources: [pods, pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-descheduler-steer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-descheduler-steer}
subjects:
  - {kind: ServiceAccount, name: descheduler-sa, namespace: kube-system}
  - {kind: ServiceAccount, name: descheduler, namespace: kube-system}
---
# A standby answers the webhook too, and learns of the leader's moves from the state.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-descheduler-steer
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [trimtab-descheduler]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trimtab-descheduler-steer
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trimtab-descheduler-steer}
subjects:
  - {kind: ServiceAccount, name: descheduler-sa, namespace: kube-system}
  - {kind: ServiceAccount, name: descheduler, namespace: kube-system}
---
apiVersion: v1
kind: Service
metadata:
  name: trimtab-webhook
  namespace: kube-system
spec:
  selector: {app: descheduler}
  ports:
    - {name: webhook, port: 443, targetPort: 10258}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trimtab-webhook
  annotations: {cert-manager.io/inject-ca-from: kube-system/trimtab-webhook}
webhooks:
  - name: steer.trimtab.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: kube-system, name: trimtab-webhook, path: /steer}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: trimtab.io/steer, operator: NotIn, values: ["false"]}
    matchConditions:
      - name: may-be-a-replacement
        expression: >-
          !has(object.spec.nodeName) && has(object.metadata.ownerReferences)
          && object.metadata.ownerReferences.exists(o, has(o.controller) && o.controller && o.kind != 'DaemonSet')
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trimtab-webhook
  namespace: kube-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trimtab-webhook
  namespace: kube-system
spec:
  secretName: trimtab-webhook
  dnsNames: [trimtab-webhook.kube-system.svc]
  issuerRef: {name: trimtab-webhook}
