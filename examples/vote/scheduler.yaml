# A scheduler that follows the audience's vote. See docs/ui.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: trimtab
    plugins:
      score:
        enabled:
          - name: AudienceVote
            weight: 100 # more than all the default plugins can outweigh
