# Lets `trimtab descheduler` surge, beside descheduler-addon-role.yaml. Apply descheduler-admission-policy.yaml first:
# without it, the right to patch pods covers their images too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-descheduler-surge
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # With the admission plugin OwnerReferencesPermissionEnforcement, as on OpenShift, add both of these:
  # - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # - {apiGroups: [apps], resources: [replicasets/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-descheduler-surge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-descheduler-surge}
subjects:
  - {kind: ServiceAccount, name: descheduler-sa, namespace: kube-system}
  - {kind: ServiceAccount, name: descheduler, namespace: kube-system}
