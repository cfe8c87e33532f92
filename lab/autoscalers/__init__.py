"""trimtab beside a real Karpenter or Cluster Autoscaler, whose kwok provider makes nodes that are only objects."""
