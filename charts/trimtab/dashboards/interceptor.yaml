title: trimtab / Interceptor
description: Other programs' evictions, and what was done about them.
jobsOf: trimtab_interceptor_protecting
sections:
  - title: Evictions
    lines:
      - - title: Replaced first
          type: stat
          about: Evictions in the time range that waited for a replacement, or in a dry run would have.
          queries:
            pods: sum(added(trimtab_interceptor_evictions_total{$scope, outcome=~"replaced|would_surge"}[$__range]))
        - title: Not protected
          type: stat
          about: Evictions in the time range that may have cost a service. Each has a warning Event that says why.
          levels: [[1, orange]]
          queries:
            pods: sum(added(trimtab_interceptor_evictions_total{$scope, outcome=~"unprotected|timed_out|stale|overloaded|error"}[$__range]))
        - title: Released now
          type: stat
          about: Pods that serve on while their replacement starts.
          queries:
            pods: max(trimtab_interceptor_released_pods{$scope})
        - title: Replicas that protect
          type: stat
          about: Those with a fresh view that are not paused. With none, every eviction passes.
          queries:
            replicas: sum(trimtab_interceptor_protecting{$scope} * (1 - trimtab_interceptor_paused{$scope}))
      - - title: By outcome
          type: bars
          about: Evictions that were let through.
          queries:
            <outcome>: sum by (outcome) (added(trimtab_interceptor_evictions_total{$scope}[$__interval])) > 0
        - title: By evictor
          type: bars
          about: The same, by who asked.
          queries:
            <evictor>: sum by (evictor) (added(trimtab_interceptor_evictions_total{$scope}[$__interval])) > 0
  - title: Time
    lines:
      - - title: Held
          type: lines
          unit: s
          about: How long an eviction was put off. Cluster Autoscaler gives up after two minutes.
          quantiles: trimtab_interceptor_held_seconds
        - title: Answer
          type: lines
          unit: s
          about: The time to answer one request.
          quantiles: trimtab_interceptor_answer_seconds
