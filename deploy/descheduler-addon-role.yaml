# What `trimtab descheduler` needs beyond the role of upstream's descheduler. Apply it beside that one.
#
# The subjects are the ServiceAccounts of upstream's manifests (descheduler-sa) and of its Helm chart (descheduler).
# Remove the one that you do not use, and change the namespace if yours differs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-descheduler-addon
rules:
  # A pod's owner says whether and when it is replaced. Owners and Services also drive default spreading.
  - apiGroups: [""]
    resources: [replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # Volumes tie a pod to nodes and zones. Older releases of upstream's role lack claims and budgets.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # Optional. A quota or a webhook may refuse a pod's replacement.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  # Optional. These say whether a pod may surge, which also takes descheduler-surge.yaml.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  # Optional. An autoscaler may count the extra pod of a surge.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  # Optional. These say whether Karpenter removes a node that is emptied.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  # Only for MakeRoom and Consolidate, which taint a node while its pods leave. Remove it if you use neither.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  # Only for MoveToData and StorageLocality.
  - apiGroups: [longhorn.io]
    resources: [nodes, replicas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-descheduler-addon
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-descheduler-addon}
subjects:
  - {kind: ServiceAccount, name: descheduler-sa, namespace: kube-system}
  - {kind: ServiceAccount, name: descheduler, namespace: kube-system}
---
# One ConfigMap (--state-configmap) holds the brake and the back-offs. If it cannot be written, nothing is evicted.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-descheduler-addon
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [trimtab-descheduler]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trimtab-descheduler-addon
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trimtab-descheduler-addon}
subjects:
  - {kind: ServiceAccount, name: descheduler-sa, namespace: kube-system}
  - {kind: ServiceAccount, name: descheduler, namespace: kube-system}
