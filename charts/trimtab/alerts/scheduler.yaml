rules:
  - alert: TrimtabSchedulerDown
    expr: absent(up{$scope} == 1)
    for: 5m
    severity: critical
    summary: No replica of the scheduler can be scraped, and its pods may stay Pending.
  - alert: TrimtabSchedulerNoLeader
    expr: max(leader_election_master_status{$scope}) == 0
    for: 5m
    severity: critical
    summary: The scheduler runs, but no replica holds the Lease.
  - alert: TrimtabSchedulerErrors
    expr: sum by (profile) (rate(scheduler_schedule_attempts_total{$scope, result="error"}[5m])) > 0
    for: 15m
    summary: Attempts of the profile {{ $labels.profile }} keep ending in errors.
  - alert: TrimtabSchedulerBacklog
    expr: sum(scheduler_pending_pods{$scope, queue="active"}) + sum(trimtab_scheduler_bindings_in_flight{$scope}) > 100
    for: 15m
    summary: "{{ $value }} pods wait for a decision or a binding."
  - alert: TrimtabSchedulerUnreadableObjects
    expr: max(trimtab_scheduler_unreadable_objects{$scope}) > 0
    for: 15m
    summary: The scheduler cannot decode {{ $value }} objects, and decides without them.
