# The top level configures the descheduler, under the names of upstream's chart. docs/install.md is the reference.

image:
  repository: trimtab  # build the Dockerfile, push it, and name it here
  tag: ""  # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
commonLabels: {}

descheduler:
  enabled: true

# While this is true the descheduler logs its moves, and its role cannot evict. The interceptor only records.
dryRun: true

# Evict a pod although its workload or Service goes dark meanwhile. A profile's noOutage: true outranks this.
allowOutage: false

# Start the replacement before the old pod goes. `surge: true` will do.
surge:
  enabled: false  # wherever it can
  whereNeeded: false  # only where an eviction would be an outage or a budget forbids it; otherwise such a pod stays
  ownerRights: false  # for the admission plugin OwnerReferencesPermissionEnforcement; on OpenShift it is implied

# Choose each landing, through a webhook that fails open. It needs a Deployment. `steer: true` will do.
steer:
  enabled: false
  timeoutSeconds: 2
  certManager:  # otherwise the chart makes the certificate
    enabled: false
    issuerRef: {}  # if empty, a self-signed Issuer

# Both, and the interceptor, need the right to patch pods. This confines it to trimtab's own edits, and needs Kubernetes 1.30.
admissionPolicy:
  enabled: true

# The Job that undoes those edits after an uninstall. auto: under Helm itself, and not under Argo CD or `helm template`.
cleanupHook: auto

# Deployment or CronJob. If empty: a CronJob when schedule or suspend is set, else a Deployment.
kind: ""

# For a Deployment. More than one replica turns on leader election, spreading and a disruption budget.
replicas: 1
deschedulingInterval: 5m
deploymentAnnotations: {}
podDisruptionBudget: {}  # enabled, minAvailable or maxUnavailable, unhealthyPodEvictionPolicy, annotations

# For a CronJob.
schedule: ""  # */2 * * * *
suspend: false

# How long without a finished cycle is a stall, for the sentinel and the alert. If empty: two intervals and 20m.
stallAfter: ""

# The Lease is upstream's, so that the two never both evict. A second release needs another name.
# Also: leaseDuration, renewDeadline, retryPeriod.
leaderElection:
  enabled: false
  resourceName: descheduler
  resourceNamespace: kube-system

# Further flags, without their dashes. A list repeats its flag.
cmdOptions: {}

deschedulerPolicyAPIVersion: descheduler/v1alpha2
deschedulerPolicy:
  profiles:
    - name: default
      pluginConfig:
        - name: DefaultEvictor
          args:
            podProtections:
              extraEnabled: [PodsWithPVC]
            scratchVolumes:  # Istio's and Linkerd's, which would protect every pod with a sidecar
              - istio-envoy
              - istio-data
              - workload-socket
              - credential-socket
              - workload-certs
              - linkerd-identity-end-entity
              - linkerd-proxy-init-xtables-lock
        - name: RemovePodsViolatingNodeTaints
          args:
            excludedTaints:
              - node.kubernetes.io/unschedulable  # a cordon is not a drain
              - node.kubernetes.io/memory-pressure  # under pressure, the kubelet evicts what it must
              - node.kubernetes.io/disk-pressure
              - node.kubernetes.io/pid-pressure
        - name: RemovePodsViolatingNodeAffinity
          args:
            nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]
        - name: RemovePodsViolatingInterPodAntiAffinity
        - name: RemovePodsViolatingTopologySpreadConstraint
        - name: RemoveDuplicates
        - name: LowNodeUtilization
          args:
            useDeviationThresholds: true  # points from the cluster's average
            thresholds: {cpu: 10, memory: 10}
            targetThresholds: {cpu: 10, memory: 10}
      plugins:
        deschedule:
          enabled:
            - RemovePodsViolatingNodeTaints
            - RemovePodsViolatingNodeAffinity
            - RemovePodsViolatingInterPodAntiAffinity
        balance:
          enabled:
            - RemovePodsViolatingTopologySpreadConstraint
            - RemoveDuplicates
            - LowNodeUtilization

# kube-scheduler's KubeSchedulerConfiguration, if it is not the default one. Landings are predicted with it.
kubeSchedulerConfig: {}

# Python source by name, loaded by every component: --set-file plugins.avoid_spot=avoid_spot.py
plugins: {}

# Memory grows with the cluster, so there is no limit: see Sizing in docs/operations.md.
resources:
  requests: {cpu: 100m, memory: 192Mi}

# Puts off anybody's eviction until it costs no service: docs/intercept.md. `interceptor: true` will do.
interceptor:
  enabled: false
  replicas: 2
  recoveryTimeout: 5m  # the longest that an eviction is held
  timeoutSeconds: 10  # after this, the API server evicts without an answer
  namespaceSelector: {}  # if empty, every namespace that is not labelled trimtab.io/intercept=false
  certManager:  # otherwise the chart makes the certificate
    enabled: false
    issuerRef: {}
  cmdOptions: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  pod: {}

scheduler:
  enabled: false
  replicas: 1
  config:  # a KubeSchedulerConfiguration
    profiles:
      - schedulerName: trimtab
  cmdOptions: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  pod: {}

sentinel:
  enabled: false
  cluster: kubernetes  # its name in alerts
  schedule: "*/20 * * * *"
  metricsUrl: ""  # another descheduler's, to audit that one
  alertmanagerUrl: ""
  slack:
    existingSecret: ""  # holds the webhook's URL under `key`
    key: url
    webhookUrl: ""  # or the URL itself, and the chart makes the Secret
  persistence:
    enabled: true
    size: 1Gi
    storageClass: ""
    existingClaim: ""
  cmdOptions: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  pod:
    priorityClassName: ""

ui:
  enabled: false
  existingSecret: ""  # holds the page's token under `token`; if empty, the chart makes one up
  cmdOptions: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  pod:
    priorityClassName: ""

# Every component's pod. The same keys under a component's `pod` replace them for that one.
priorityClassName: system-cluster-critical
nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
dnsConfig: {}
podAnnotations: {}
podLabels: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podSecurityContext:  # on OpenShift, the user and group 65532 are left out
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

rbac:
  create: true
  brake: false  # lets the page and the sentinel read the descheduler's state ConfigMap
  devices: false  # the rights for pods with resource claims: docs/storage-and-devices.md
  extraReads: []  # what your plugins read: [{apiGroups: [example.com], resources: [prices]}]
  extraRules: []  # whole rules, for the descheduler alone

# The descheduler's. Each other component always gets its own.
serviceAccount:
  create: true
  name: ""
  annotations: {}

service:
  enabled: true

# These two need the Prometheus Operator's resource definitions.
serviceMonitor:
  enabled: false
  additionalLabels: {}
  interval: 30s
  honorLabels: true  # keeps `namespace` as that of the evicted pod
  insecureSkipVerify: true  # the certificates are self-signed
prometheusRule:
  enabled: false
  additionalLabels: {}
  maxEvictions: 50  # in 20 minutes
  disabled: []  # names of alerts
  runbookUrl: ""  # where you serve docs/operations.md

# ConfigMaps for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}
