# Three nodes with two GPUs each. `train` wants two large ones, and no node has that.
apiVersion: v1
kind: List
items:
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: gpu}
    spec:
      selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]

  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: large-1}
    status: {allocatable: {cpu: "32", memory: 256Gi, pods: "110"}}
  - {<<: *node, metadata: {name: large-2}}
  - {<<: *node, metadata: {name: small-1}}

  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: large-1}
    spec:
      driver: gpu.example.com
      nodeName: large-1
      pool: {name: large-1, generation: 1, resourceSliceCount: 1}
      devices: &large
        - {name: gpu-0, capacity: {memory: {value: 80Gi}}}
        - {name: gpu-1, capacity: {memory: {value: 80Gi}}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: large-2}
    spec:
      driver: gpu.example.com
      nodeName: large-2
      pool: {name: large-2, generation: 1, resourceSliceCount: 1}
      devices: *large
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: small-1}
    spec:
      driver: gpu.example.com
      nodeName: small-1
      pool: {name: small-1, generation: 1, resourceSliceCount: 1}
      devices:
        - {name: gpu-0, capacity: {memory: {value: 24Gi}}}
        - {name: gpu-1, capacity: {memory: {value: 24Gi}}}

  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: notebook-1, namespace: ml}
    spec: &one
      devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}
    status:
      allocation: {devices: {results: [{request: gpu, driver: gpu.example.com, pool: large-1, device: gpu-0}]}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: notebook-2, namespace: ml}
    spec: *one
    status:
      allocation: {devices: {results: [{request: gpu, driver: gpu.example.com, pool: large-2, device: gpu-0}]}}

  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata: {name: two-large, namespace: ml}
    spec:
      spec:
        devices:
          requests:
            - name: pair
              exactly:
                deviceClassName: gpu
                count: 2
                selectors:
                  - cel:
                      expression: device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))
  - apiVersion: v1
    kind: Pod
    metadata: {name: train, namespace: ml}
    spec:
      containers: [{name: main, image: registry.example/train:1}]
      resourceClaims: [{name: gpus, resourceClaimTemplateName: two-large}]
