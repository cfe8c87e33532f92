apiVersion: v2
name: trimtab
description: A Kubernetes scheduler, descheduler and eviction sentinel on one placement engine
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [descheduler, scheduler, rebalancing]
