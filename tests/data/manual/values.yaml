deschedulerPolicy:
  profiles:
    - name: default
      pluginConfig:
        - name: DefaultEvictor
          nodeFit: true
      plugins:
        deschedule:
          enabled: [PodLifetime]
