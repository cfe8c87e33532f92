title: trimtab / Scheduler
description: Throughput, latency, the queue and preemption, under kube-scheduler's metric names.
jobsOf: trimtab_scheduler_bindings_in_flight
sections:
  - title: Scheduling
    lines:
      - - title: Bound
          type: stat
          about: Pods bound in the time range.
          queries:
            pods: sum(added(scheduler_schedule_attempts_total{$scope, result="scheduled"}[$__range]))
        - title: Unschedulable now
          type: stat
          about: Pods that fit nowhere. `trimtab explain` gives every node's verdict.
          levels: [[1, orange]]
          queries:
            pods: sum(scheduler_pending_pods{$scope, queue="unschedulable"})
        - title: Errors
          type: stat
          about: Attempts in the time range that failed in a plugin, an extender or the API server.
          levels: [[1, red]]
          queries:
            attempts: sum(added(scheduler_schedule_attempts_total{$scope, result="error"}[$__range]))
        - title: Unreadable objects
          type: stat
          about: Objects that cannot be decoded. The room of such a pod is not counted.
          levels: [[1, red]]
          queries:
            objects: max(trimtab_scheduler_unreadable_objects{$scope})
      - - title: Attempts
          type: stack
          unit: ops
          about: Attempts a second, by profile and result.
          queries:
            "<profile>: <result>": sum by (profile, result) (rate(scheduler_schedule_attempts_total{$scope}[$__rate_interval]))
        - title: Waiting pods
          type: stack
          about: Pods by the part of the queue that holds them, and those that have a node but no binding yet.
          queries:
            <queue>: sum by (queue) (scheduler_pending_pods{$scope})
            binding: sum(trimtab_scheduler_bindings_in_flight{$scope})
  - title: Latency
    lines:
      - - title: Decision
          type: lines
          unit: s
          about: Filters, scores, extenders and the search for victims, for one pod.
          quantiles: scheduler_scheduling_algorithm_duration_seconds
        - title: Attempt
          type: lines
          unit: s
          about: One attempt with its binding. What it adds to a decision is spent on the API server and its rate limit.
          quantiles: scheduler_scheduling_attempt_duration_seconds
        - title: First attempt to binding
          type: lines
          unit: s
          about: A pod's whole wait, with its retries.
          quantiles: scheduler_pod_scheduling_sli_duration_seconds
  - title: Preemption and Events
    lines:
      - - title: Preemption
          type: bars
          about: Searches for victims, and the victims chosen.
          queries:
            searches: sum(added(scheduler_preemption_attempts_total{$scope}[$__interval]))
            victims: sum(added(scheduler_preemption_victims_sum{$scope}[$__interval]))
        - title: Events
          type: lines
          about: Events wait while bindings go first, and are dropped only in a very long burst.
          queries:
            waiting: sum(trimtab_scheduler_events_waiting{$scope})
            dropped since the start: sum(trimtab_scheduler_events_dropped{$scope})
  - title: Replicas
    leader: leader_election_master_status
