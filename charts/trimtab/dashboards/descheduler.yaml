# templates/_dashboard.tpl explains this format.
title: trimtab / Descheduler
description: Evictions, cycles and landings. The section on evictions works on upstream's descheduler too.
jobsOf: descheduler_build_info
sections:
  - title: The brake (trimtab)
    lines:
      - - title: Brake
          type: stat
          about: While it is set, nothing is evicted. `trimtab resume` releases a pause, or a stop after failed moves.
          words: [[Released, green], [Paused, orange], ["Set: moves failed", red], ["Set: nodes are down", red]]
          queries:
            brake: >-
              max(trimtab_descheduler_brake{$scope, reason="paused"} + ignoring (reason)
              2 * trimtab_descheduler_brake{$scope, reason="failures"} + ignoring (reason)
              3 * trimtab_descheduler_brake{$scope, reason="incident"})
        - title: What set it
          type: ranking
          about: The workloads whose moves failed and the nodes where they did, or the nodes that are not Ready.
          levels: [[1, red]]
          queries:
            <kind> <name>: >-
              max by (kind, name) (trimtab_descheduler_brake_cause{$scope})
              or on () label_replace(0 * max(trimtab_descheduler_brake{$scope}), "name", "nothing", "", "")
        - title: Suspect nodes
          type: stat
          about: Nodes that take no landings, because a replacement did not start there.
          levels: [[1, orange]]
          queries:
            nodes: max(trimtab_descheduler_nodes_closed{$scope})
  - title: Evictions and cycles (trimtab or upstream)
    lines:
      - - title: Evicted
          type: stat
          about: Pods evicted in the time range. Upstream counts its dry runs here; trimtab does not.
          queries:
            pods: sum(added(descheduler_pods_evicted{$scope, result="success"}[$__range])) or 0 * max(descheduler_build_info{$scope})
        - title: Failed
          type: stat
          about: Evictions in the time range that the API server refused or did not answer.
          levels: [[1, orange]]
          queries:
            pods: sum(added(descheduler_pods_evicted{$scope, result="error"}[$__range])) or 0 * max(descheduler_build_info{$scope})
        - title: Held back by limits
          type: stat
          about: Evictions in the time range that the policy's limits refused.
          queries:
            pods: sum(added(descheduler_pods_evicted{$scope, result=~"maximum.*"}[$__range])) or 0 * max(descheduler_build_info{$scope})
        - title: Cycles
          type: stat
          about: Cycles that ended in the time range. Upstream counts them from 0.27.
          queries:
            cycles: sum(added(descheduler_descheduler_loop_duration_seconds_count{$scope}[$__range]))
      - - title: Evictions by strategy
          type: bars
          about: A healthy cluster shows bursts that die down. Steady bars mean that pods move in circles.
          queries:
            <strategy>: sum by (strategy) (added(descheduler_pods_evicted{$scope, result="success"}[$__interval]))
        - title: Attempts by result
          type: bars
          about: Every eviction that a strategy asked for, with dry runs, errors and refusals by a limit.
          queries:
            <result>: sum by (result) (added(descheduler_pods_evicted{$scope}[$__interval]))
      - - title: Namespaces
          type: ranking
          about: The ten namespaces that lost most pods in the time range.
          queries:
            <namespace>: sort_desc(topk(10, sum by (namespace) (added(descheduler_pods_evicted{$scope, result="success"}[$__range]))))
        - title: Nodes
          type: ranking
          about: The ten nodes that lost most pods in the time range.
          queries:
            <node>: sort_desc(topk(10, sum by (node) (added(descheduler_pods_evicted{$scope, result="success"}[$__range]))))
        - title: Cycle duration
          type: lines
          unit: s
          about: The mean over 30 minutes. A cycle of trimtab includes the wait for replacements.
          queries:
            mean: >-
              sum(added(descheduler_descheduler_loop_duration_seconds_sum{$scope}[30m]))
              / sum(added(descheduler_descheduler_loop_duration_seconds_count{$scope}[30m]))
  - title: Landings and refusals (trimtab)
    lines:
      - - title: Mode
          type: stat
          about: A dry run logs its moves and evicts nothing.
          words: [[Live, green], [Dry run, blue]]
          queries:
            mode: min(trimtab_descheduler_dry_run{$scope})
        - title: Last cycle's moves
          type: stat
          about: Evictions in the last cycle. In a dry run, those that it planned.
          queries:
            pods: max(trimtab_descheduler_last_cycle_evictions{$scope})
        - title: Since the last cycle
          type: stat
          unit: s
          about: Time since a cycle last ended without an error.
          queries:
            age: time() - max(trimtab_descheduler_last_cycle_timestamp_seconds{$scope} > 0)
        - title: Missed landings
          type: stat
          about: Replacements in the time range whose node did not meet the goal of the move.
          levels: [[1, orange]]
          queries:
            pods: sum(added(trimtab_descheduler_landings_total{$scope, result="missed"}[$__range]))
        - title: Not Ready in time
          type: stat
          about: Replacements in the time range that were not Ready within the recovery timeout.
          levels: [[1, red]]
          queries:
            pods: sum(added(trimtab_descheduler_unrecovered_total{$scope}[$__range]))
        - title: Workloads left alone
          type: stat
          about: Workloads that are backing off after a miss or a slow recovery.
          levels: [[1, orange]]
          queries:
            workloads: max(trimtab_descheduler_workloads_backing_off{$scope})
      - - title: Where replacements landed
          type: bars
          about: On the predicted node, elsewhere but meeting the goal, missing it, or with no prediction.
          queries:
            <result>: sum by (result) (added(trimtab_descheduler_landings_total{$scope}[$__interval]))
        - title: Why pods stayed
          type: bars
          about: Pods that a strategy chose and the planner refused, once a cycle. `trimtab plan` gives each one's reason.
          queries:
            <reason>: sum by (reason) (added(trimtab_descheduler_skips_total{$scope}[$__interval]))
      - - title: Workloads
          type: ranking
          about: The ten workloads that lost most pods in the time range.
          queries:
            <namespace>/<workload>: >-
              sort_desc(topk(10, sum by (namespace, workload) (added(trimtab_descheduler_workload_evictions_total{$scope}[$__range]))))
        - title: Errors by cause
          type: bars
          about: Failed evictions, and failures of a cycle or of its inputs.
          queries:
            <cause>: sum by (cause) (added(trimtab_descheduler_errors_total{$scope}[$__interval]))
      - - title: Cycles by result
          type: bars
          about: How each cycle ended. It is `unrecovered` if a move failed, and `braked` if the brake was set.
          queries:
            <result>: sum by (result) (added(trimtab_descheduler_cycles_total{$scope}[$__interval]))
  - title: Cost (trimtab)
    lines:
      - - title: Price of nodes
          type: lines
          about: In Consolidate's prices. `can_go` is empty and awaits the autoscaler, and `not_removed` has for over an hour.
          queries:
            <state>: max by (state) (trimtab_descheduler_price{$scope})
        - title: Price freed
          type: bars
          about: The price of the nodes that Consolidate emptied and an autoscaler then removed.
          queries:
            freed: sum(added(trimtab_descheduler_price_freed_total{$scope}[$__interval]))
  - title: Surges and steering (trimtab)
    lines:
      - - title: Surges
          type: bars
          about: Completed, or rolled back, and then the old pod stayed.
          queries:
            <result>: sum by (result) (added(trimtab_descheduler_surges_total{$scope}[$__interval]))
        - title: Steered landings
          type: bars
          about: Bound to the chosen node, bound elsewhere, or created without a call to the webhook.
          queries:
            <result>: sum by (result) (added(trimtab_descheduler_steered_total{$scope}[$__interval]))
        - title: Pods gated or released
          type: lines
          about: A pod is gated for seconds, and released until its replacement is Ready. Both should return to zero.
          queries:
            gated: max(trimtab_descheduler_pods_gated{$scope})
            released: max(trimtab_descheduler_pods_released{$scope})
  - title: Replicas (trimtab)
    leader: trimtab_descheduler_leader
