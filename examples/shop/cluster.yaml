# A shop on six nodes, with room to spare. node-3 has been tainted for retirement, checkout and wiki have one replica
# each, db-0 keeps its data in an emptyDir, and the pod of reports has a misspelt selector.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-1
    labels: {kubernetes.io/hostname: node-1, topology.kubernetes.io/zone: zone-a, pool: general}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-2
    labels: {kubernetes.io/hostname: node-2, topology.kubernetes.io/zone: zone-a, pool: general}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-3
    labels: {kubernetes.io/hostname: node-3, topology.kubernetes.io/zone: zone-b, pool: general}
  spec: {taints: [{key: retiring, effect: NoSchedule}]}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-4
    labels: {kubernetes.io/hostname: node-4, topology.kubernetes.io/zone: zone-b, pool: general}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-5
    labels: {kubernetes.io/hostname: node-5, topology.kubernetes.io/zone: zone-c, pool: general}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-6
    labels: {kubernetes.io/hostname: node-6, topology.kubernetes.io/zone: zone-c, pool: general}
  status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True'}]}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, uid: web}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: &web
        containers: [{name: main, image: 'registry.example/web:1', resources: {requests: {cpu: '2', memory: 4Gi}}}]
  status: {replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-v1
    uid: web-v1
    namespace: shop
    labels: {app: web, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]
  spec:
    replicas: 3
    selector: {matchLabels: {app: web, pod-template-hash: v1}}
    template: {metadata: {labels: {app: web, pod-template-hash: v1}}, spec: *web}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-0
    namespace: shop
    labels: {app: web, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, uid: web-v1, controller: true}]
  spec: {<<: *web, nodeName: node-1}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-1
    namespace: shop
    labels: {app: web, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, uid: web-v1, controller: true}]
  spec: {<<: *web, nodeName: node-2}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-2
    namespace: shop
    labels: {app: web, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, uid: web-v1, controller: true}]
  spec: {<<: *web, nodeName: node-4}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: search, namespace: shop, uid: search}
  spec:
    replicas: 1
    selector: {matchLabels: {app: search}}
    template:
      metadata: {labels: {app: search}}
      spec: &search
        containers: [{name: main, image: 'registry.example/search:1', resources: {requests: {cpu: '3', memory: 12Gi}}}]
  status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: search-v1
    uid: search-v1
    namespace: shop
    labels: {app: search, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: search, uid: search, controller: true}]
  spec:
    replicas: 1
    selector: {matchLabels: {app: search, pod-template-hash: v1}}
    template: {metadata: {labels: {app: search, pod-template-hash: v1}}, spec: *search}
- apiVersion: v1
  kind: Pod
  metadata:
    name: search-0
    namespace: shop
    labels: {app: search, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search-v1, uid: search-v1, controller: true}]
  spec: {<<: *search, nodeName: node-2}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: checkout, namespace: shop, uid: checkout}
  spec:
    replicas: 1
    selector: {matchLabels: {app: checkout}}
    template:
      metadata: {labels: {app: checkout}}
      spec: &checkout
        containers: [{name: main, image: 'registry.example/checkout:1', resources: {requests: {cpu: '1', memory: 2Gi}}}]
  status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: checkout-v1
    uid: checkout-v1
    namespace: shop
    labels: {app: checkout, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: checkout, uid: checkout, controller: true}]
  spec:
    replicas: 1
    selector: {matchLabels: {app: checkout, pod-template-hash: v1}}
    template: {metadata: {labels: {app: checkout, pod-template-hash: v1}}, spec: *checkout}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-0
    namespace: shop
    labels: {app: checkout, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: checkout-v1, uid: checkout-v1, controller: true}]
  spec: {<<: *checkout, nodeName: node-3}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: checkout, namespace: shop}
  spec: {minAvailable: 1, selector: {matchLabels: {app: checkout}}}
  status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: wiki, namespace: shop, uid: wiki}
  spec:
    replicas: 1
    selector: {matchLabels: {app: wiki}}
    template:
      metadata: {labels: {app: wiki}}
      spec: &wiki
        containers: [{name: main, image: 'registry.example/wiki:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
  status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: wiki-v1
    uid: wiki-v1
    namespace: shop
    labels: {app: wiki, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: wiki, uid: wiki, controller: true}]
  spec:
    replicas: 1
    selector: {matchLabels: {app: wiki, pod-template-hash: v1}}
    template: {metadata: {labels: {app: wiki, pod-template-hash: v1}}, spec: *wiki}
- apiVersion: v1
  kind: Pod
  metadata:
    name: wiki-0
    namespace: shop
    labels: {app: wiki, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: wiki-v1, uid: wiki-v1, controller: true}]
  spec: {<<: *wiki, nodeName: node-5}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}

- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop, uid: db}
  spec:
    replicas: 1
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec: &db
        containers: [{name: main, image: 'registry.example/db:1', resources: {requests: {cpu: '1', memory: 4Gi}}}]
        volumes: [{name: data, emptyDir: {}}]
  status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    namespace: shop
    labels: {app: db}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
  spec: {<<: *db, nodeName: node-6}
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: reports, namespace: shop, uid: reports}
  spec:
    replicas: 1
    selector: {matchLabels: {app: reports}}
    template:
      metadata: {labels: {app: reports}}
      spec: &reports
        containers: [{name: main, image: 'registry.example/reports:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
        nodeSelector: {pool: genral}
  status: {replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: reports-v1
    uid: reports-v1
    namespace: shop
    labels: {app: reports, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: reports, uid: reports, controller: true}]
  spec:
    replicas: 1
    selector: {matchLabels: {app: reports, pod-template-hash: v1}}
    template: {metadata: {labels: {app: reports, pod-template-hash: v1}}, spec: *reports}
- apiVersion: v1
  kind: Pod
  metadata:
    name: reports-0
    namespace: shop
    labels: {app: reports, pod-template-hash: v1}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: reports-v1, uid: reports-v1, controller: true}]
  spec: *reports
  status: {phase: Pending}
