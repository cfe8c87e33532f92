rules:
  - alert: TrimtabInterceptorDown
    expr: absent(trimtab_interceptor_protecting{$scope} == 1)
    for: 10m
    summary: No replica of the interceptor is ready, so every eviction passes.
  - alert: TrimtabInterceptorGaveUp
    expr: sum by (outcome) (added(trimtab_interceptor_evictions_total{$scope, outcome=~"timed_out|overloaded|error"}[15m])) > 0
    summary: The interceptor let {{ $value }} evictions through as {{ $labels.outcome }}, which may have cost a service.
