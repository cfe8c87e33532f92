# A small cluster that has drifted. zone-c (node-5, node-6) was added after the pods were placed, node-3 has been
# tainted for retirement, and all of worker's pods share node-2.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: node-1
    labels: {kubernetes.io/hostname: node-1, topology.kubernetes.io/zone: zone-a, disk: nvme}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-2, labels: {kubernetes.io/hostname: node-2, topology.kubernetes.io/zone: zone-a}}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-3, labels: {kubernetes.io/hostname: node-3, topology.kubernetes.io/zone: zone-b}}
  spec: {taints: [{key: retiring, value: '', effect: NoSchedule}]}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-4, labels: {kubernetes.io/hostname: node-4, topology.kubernetes.io/zone: zone-b}}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-5, labels: {kubernetes.io/hostname: node-5, topology.kubernetes.io/zone: zone-c}}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-6, labels: {kubernetes.io/hostname: node-6, topology.kubernetes.io/zone: zone-c}}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web, namespace: shop}
  spec: {replicas: 5, selector: {matchLabels: {app: web}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-0
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec:
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    nodeName: node-1
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-1
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec:
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-2
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec:
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-3
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec:
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    nodeName: node-4
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-4
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
  spec:
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    nodeName: node-4
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: api, namespace: shop}
  spec: {replicas: 3, selector: {matchLabels: {app: api}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-0
    namespace: shop
    labels: {app: api}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 3Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-1
    namespace: shop
    labels: {app: api}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 3Gi}}}]
    nodeName: node-3
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-2
    namespace: shop
    labels: {app: api}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 3Gi}}}]
    nodeName: node-4
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: payments, namespace: shop}
  spec: {replicas: 2, selector: {matchLabels: {app: payments}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: payments-0
    namespace: shop
    labels: {app: payments}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: payments, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 2Gi}}}]
    nodeName: node-3
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: payments-1
    namespace: shop
    labels: {app: payments}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: payments, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 500m, memory: 2Gi}}}]
    nodeName: node-4
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: payments, namespace: shop}
  spec: {minAvailable: 2, selector: {matchLabels: {app: payments}}}
  status: {disruptionsAllowed: 0}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: worker, namespace: shop}
  spec: {replicas: 3, selector: {matchLabels: {app: worker}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: worker-0
    namespace: shop
    labels: {app: worker}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: worker, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 2Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: worker-1
    namespace: shop
    labels: {app: worker}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: worker, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 2Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: worker-2
    namespace: shop
    labels: {app: worker}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: worker, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 2Gi}}}]
    nodeName: node-2
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: search, namespace: shop}
  spec: {replicas: 1, selector: {matchLabels: {app: search}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: search-0
    namespace: shop
    labels: {app: search}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, controller: true}]
  spec:
    affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: disk, operator: In, values: [nvme]}]}}]}}
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: 2500m, memory: 8Gi}}}]
    nodeName: node-1
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: cache, namespace: shop}
  spec: {replicas: 1, selector: {matchLabels: {app: cache}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: cache-0
    namespace: shop
    labels: {app: cache}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache, controller: true}]
  spec:
    volumes: [{name: scratch, emptyDir: {}}]
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '1', memory: 6Gi}}}]
    nodeName: node-1
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: reports, namespace: shop}
  spec: {replicas: 1, selector: {matchLabels: {app: reports}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: reports-0
    namespace: shop
    labels: {app: reports}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: reports, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '2', memory: 5Gi}}}]
    nodeName: node-4
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop}
  spec: {replicas: 1, selector: {matchLabels: {app: db}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    namespace: shop
    labels: {app: db}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
  spec:
    containers: [{name: main, image: 'registry.example/app:1', resources: {requests: {cpu: '2', memory: 8Gi}}}]
    volumes: [{name: db, persistentVolumeClaim: {claimName: db}}]
    nodeName: node-1
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv-db}
  spec:
    capacity: {storage: 1Gi}
    claimRef: {namespace: shop, name: db}
    accessModes: [ReadWriteOnce]
    csi: {driver: disk.example, volumeHandle: pv-db}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: db, namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: pv-db}
  status: {phase: Bound}
