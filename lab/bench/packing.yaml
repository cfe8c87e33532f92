# Every node counts as underused, and every pod but a DaemonSet's may move.
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: default
    pluginConfig:
      - name: DefaultEvictor
        args:
          podProtections:
            defaultDisabled: [PodsWithLocalStorage]
      - name: Consolidate
        args:
          thresholds: {cpu: 100, memory: 100}
          minNodeAge: 0s
    plugins:
      balance:
        enabled: [Consolidate]
