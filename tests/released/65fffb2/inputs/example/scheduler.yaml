apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: trimtab
    plugins:
      multiPoint:
        enabled:
          - name: AvoidSpot
          - {name: PreferCheap, weight: 5}
    pluginConfig:
      - name: PreferCheap
        args: {ceiling: 80}
