title: trimtab / Balance and sentinel
description: How even the nodes are, and what the sentinel's audits found. Values change at each audit.
jobsOf: trimtab_sentinel_audits_total
sections:
  - title: Last audit
    lines:
      - - title: Status
          type: stat
          about: UNKNOWN means that the sentinel could not read a source or its archive.
          words: [[NOMINAL, green], [UNKNOWN, orange], [ALERT, red]]
          queries:
            status: max(trimtab_sentinel_status{$scope, status="UNKNOWN"}) + 2 * max(trimtab_sentinel_status{$scope, status="ALERT"})
        - title: Checks firing
          type: stat
          about: "`trimtab sentinel history` shows the evidence."
          levels: [[1, red]]
          queries:
            checks: sum(trimtab_sentinel_check_firing{$scope})
        - title: Age
          type: stat
          unit: s
          about: Time since the last audit.
          queries:
            age: time() - max(trimtab_sentinel_last_audit_timestamp_seconds{$scope} > 0)
        - title: Undelivered
          type: stat
          about: Notifications that are kept for the next audit.
          levels: [[1, orange]]
          queries:
            messages: sum(trimtab_sentinel_undelivered_notifications{$scope}) or 0 * max(trimtab_sentinel_audits_total{$scope})
  - title: Balance
    lines:
      - - title: Spread within each pool
          type: lines
          unit: percent
          about: The most requested node minus the least, in points of CPU or memory. Rebalancing should lower it.
          queries:
            <pool>: max by (pool) (trimtab_sentinel_pool_spread_percent{$scope})
            limit: max(trimtab_sentinel_check_threshold{$scope, check="imbalance"})
        - title: Nodes beyond the thresholds
          type: lines
          about: By the policy's LowNodeUtilization. While there are nodes of both classes, there is work to do.
          queries:
            <class>: max by (class) (trimtab_sentinel_nodes{$scope})
  - title: Disruptions
    lines:
      - - title: Disruptions by actor
          type: bars
          about: Evictions, preemptions, taints, node pressure and lost nodes, as each audit counted them. `trimtab sentinel disruptions` lists the pods.
          queries:
            <actor>: sum by (actor) (added(trimtab_sentinel_disruptions_total{$scope}[$__interval]))
        - title: Whose disruptions were seen
          type: timeline
          about: After a start, or without the right to watch, an audit sees only what Events and pods still show.
          words: [[some, orange], [all, green]]
          queries:
            seen: min(trimtab_sentinel_saw_every_disruption{$scope})
  - title: Audits
    lines:
      - - title: Checks
          type: timeline
          about: Red while a check fires. A gap means that it had no source or too little history.
          words: [[quiet, green], [firing, red]]
          queries:
            <check>: max by (check) (trimtab_sentinel_check_firing{$scope})
        - title: Share of each limit used
          type: lines
          unit: percentunit
          about: What each check measured, over its threshold.
          queries:
            <check>: max by (check) (trimtab_sentinel_check_value{$scope} / (trimtab_sentinel_check_threshold{$scope} > 0))
      - - title: Evictions counted
          type: bars
          about: What each audit counted since the one before.
          queries:
            <result>: sum by (result) (added(trimtab_sentinel_evictions_total{$scope}[$__interval]))
        - title: Audits by status
          type: bars
          about: One for each time in the schedule, and one at each start.
          queries:
            <status>: sum by (status) (added(trimtab_sentinel_audits_total{$scope}[$__interval]))
