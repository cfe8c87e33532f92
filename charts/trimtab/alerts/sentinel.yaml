rules:
  - alert: TrimtabSentinelDown
    expr: absent(up{$scope} == 1)
    for: 15m
    severity: critical
    summary: The sentinel cannot be scraped.
  - alert: TrimtabSentinelLate
    expr: time() > max(trimtab_sentinel_next_audit_timestamp_seconds{$scope})
    for: 15m
    summary: The sentinel's next audit is overdue.
  - alert: TrimtabSentinelBlind
    expr: max by (check) (trimtab_sentinel_check_firing{$scope, check=~"blind|archive"}) == 1
    for: 25m
    severity: critical
    summary: The sentinel cannot read a source or its archive, so the descheduler is not audited.
  - alert: TrimtabSentinelHarm
    expr: max by (check) (trimtab_sentinel_check_critical{$scope, check!~"blind|archive"}) == 1
    severity: critical
    summary: A disruption hurt a workload or a Service, says the sentinel's check {{ $labels.check }}.
  - alert: TrimtabSentinelCheckFiring
    expr: max by (check) (trimtab_sentinel_check_firing{$scope, check!~"blind|archive"}) == 1
    summary: The sentinel's check {{ $labels.check }} fired in the last audit.
  - alert: TrimtabSentinelUndelivered
    expr: max by (channel) (trimtab_sentinel_undelivered_notifications{$scope}) > 0
    for: 25m
    summary: "{{ $value }} notifications could not be delivered to {{ $labels.channel }}."
