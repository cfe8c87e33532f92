{{/*
Expands the shorthand in alerts/ and dashboards/. Takes expr and scope.

  $scope              the label matchers of the component
  added(SERIES[5m])   by how much each series grew, a new one counting in full

increase() misses all that a series counted before its first scrape. For upstream's descheduler that is every first
eviction of a strategy, namespace and node. For any descheduler it is the cycle that runs as the process starts.
*/}}
{{- define "trimtab.query" -}}
{{- $growth := "((last_over_time(${1}[${2}]) - last_over_time(${1}[1h] offset ${2})) >= 0 or last_over_time(${1}[${2}]))" }}
{{- regexReplaceAll `added\(([^\[]+)\[([^\]]+)\]\)` .expr $growth | replace "$scope" .scope | trim }}
{{- end }}
