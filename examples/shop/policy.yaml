apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: default
  pluginConfig:
  - name: Consolidate
    args:
      thresholds: {cpu: 50, memory: 50}
      targetThresholds: {cpu: 90, memory: 90}
      prices: [{labels: {pool: general}, price: 280}]  # for a month
  plugins:
    balance: {enabled: [Consolidate]}
