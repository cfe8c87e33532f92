# templates/_queries.tpl explains $scope and added(). Each alert has an entry in docs/operations.md.
rules:
  - alert: TrimtabDeschedulerDown
    expr: absent(up{$scope} == 1)
    for: 10m
    summary: No replica of the descheduler can be scraped.
  - alert: TrimtabDeschedulerNoLeader
    expr: max(trimtab_descheduler_leader{$scope}) == 0
    for: 10m
    summary: The descheduler runs, but no replica holds the Lease.
  - alert: TrimtabDeschedulerStalled
    # A restart sets the timestamp to 0, so older samples count too. A new installation gets its time first.
    expr: >-
      time() - max(max_over_time(trimtab_descheduler_last_cycle_timestamp_seconds{$scope}[${stall}s])) > ${stall}
      and count(up{$scope} offset ${stall}s) > 0
    for: 5m
    summary: No descheduling cycle has ended without an error for too long.
  - alert: TrimtabDeschedulerErrors
    expr: >-
      sum by (cause) (added(trimtab_descheduler_errors_total{$scope, cause=~"api|stale_data|usage|plugin|internal"}[30m])) > 2
    summary: "{{ $value }} failures in 30 minutes with the cause {{ $labels.cause }}."
  - alert: TrimtabPolicyBroken
    expr: min(trimtab_descheduler_policy_valid{$scope}) == 0
    for: 5m
    summary: The policy file is broken, so nothing is evicted.
  - alert: TrimtabEvictionBurst
    expr: sum(added(trimtab_descheduler_evictions_total{$scope, result="success"}[20m])) > ${maxEvictions}
    summary: "{{ $value }} pods were evicted in 20 minutes."
  - alert: TrimtabEvictionsFailing
    expr: sum(added(trimtab_descheduler_evictions_total{$scope, result="error"}[20m])) > 2
    summary: "{{ $value }} evictions failed in 20 minutes."
  - alert: TrimtabLandingsMissed
    expr: sum(added(trimtab_descheduler_landings_total{$scope, result="missed"}[1h])) > 2
    summary: "{{ $value }} replacements in an hour landed where they did not help."
  - alert: TrimtabReplacementNotReady
    expr: sum(added(trimtab_descheduler_unrecovered_total{$scope}[30m])) > 0
    summary: "{{ $value }} evicted pods in 30 minutes had no Ready replacement in time."
  - alert: TrimtabBrakeSet
    expr: max by (reason) (trimtab_descheduler_brake{$scope}) == 1
    summary: >-
      The brake is set ({{ $labels.reason }}), so nothing is evicted.
      {{- range query `max by (kind, name) (trimtab_descheduler_brake_cause{$scope})` | sortByLabel "name" }}
      Cause: {{ .Labels.kind }} {{ .Labels.name }}.{{ end }}
  - alert: TrimtabSurgesRolledBack
    expr: sum(added(trimtab_descheduler_surges_total{$scope, result="rolled_back"}[1h])) > 2
    summary: "{{ $value }} surges were undone in an hour."
  - alert: TrimtabSteeringFailing
    expr: sum by (result) (added(trimtab_descheduler_steered_total{$scope, result!="landed"}[1h])) > 2
    summary: "{{ $value }} replacements in an hour could not be steered: {{ $labels.result }}."
  - alert: TrimtabPodsGated
    expr: max(trimtab_descheduler_pods_gated{$scope}) > 0
    for: 5m
    severity: critical
    summary: "{{ $value }} pods wait at trimtab's scheduling gate, and cannot start."
  - alert: TrimtabPodsReleased
    expr: max(trimtab_descheduler_pods_released{$scope}) > 0
    for: 30m
    summary: "{{ $value }} pods that a surge took from their ReplicaSet have been neither evicted nor given back."
