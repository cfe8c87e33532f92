# Three nodes at three prices. `web-0` runs on the dearest, and the delicate `db` waits for a node.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: large, labels: {kubernetes.io/hostname: large, example.com/price: "60"}}
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata: {name: small, labels: {kubernetes.io/hostname: small, example.com/price: "30"}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata: {name: spot, labels: {kubernetes.io/hostname: spot, example.com/price: "10", example.com/spot: "true"}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default, uid: 7c0e7a3e-0000-4000-8000-000000000000}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          schedulerName: trimtab
          containers: [{name: main, image: registry.example/web:1, resources: {requests: {cpu: "1", memory: 4Gi}}}]
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web
      namespace: default
      uid: 7c0e7a3e-0000-4000-8000-000000000001
      ownerReferences:
        - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 7c0e7a3e-0000-4000-8000-000000000000, controller: true}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web, pod-template-hash: v1}}
      template:
        metadata: {labels: {app: web, pod-template-hash: v1}}
        spec:
          schedulerName: trimtab
          containers: [{name: main, image: registry.example/web:1, resources: {requests: {cpu: "1", memory: 4Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-0
      namespace: default
      uid: 7c0e7a3e-0000-4000-8000-000000000002
      labels: {app: web, pod-template-hash: v1}
      ownerReferences:
        - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: 7c0e7a3e-0000-4000-8000-000000000001, controller: true}
    spec:
      nodeName: large
      schedulerName: trimtab
      containers: [{name: main, image: registry.example/web:1, resources: {requests: {cpu: "1", memory: 4Gi}}}]
    status:
      phase: Running
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: db
      namespace: default
      uid: 7c0e7a3e-0000-4000-8000-000000000003
      labels: {example.com/delicate: "true"}
    spec:
      schedulerName: trimtab
      containers: [{name: main, image: registry.example/db:1, resources: {requests: {cpu: "1", memory: 4Gi}}}]
    status: {phase: Pending}
