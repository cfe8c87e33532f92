apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: costs
    pluginConfig:
      - name: MoveToCheaper
        args: {minSaving: 20}
    plugins:
      balance:
        enabled: [MoveToCheaper]
