{{/*
Turns a file of dashboards/ into Grafana's JSON. The file has a title, a description, `jobsOf` (a metric whose jobs the
reader chooses from) and sections. A section has a title and lines; a line is a list of panels, which share its width.
In place of lines, `leader` names the gauge for a line about the replicas.

A panel has a title, `about`, a unit, a type (stat, lines, stack, bars, ranking or timeline) and `queries`: legend to
expression, where <name> in a legend is that label. In their place, `quantiles` names a histogram.
`levels` is [[from, colour], ...], and `words` is [[word, colour], ...] for the values 0, 1 and so on.
*/}}
{{- define "trimtab.dashboard" -}}
{{- $panels := list }}
{{- $y := 0 }}
{{- range .sections }}
  {{- $place := dict "x" 0 "y" $y "w" 24 "h" 1 }}
  {{- $panels = append $panels (dict "id" (len $panels | add1) "type" "row" "title" .title "collapsed" false "gridPos" $place "panels" list) }}
  {{- $y = add1 $y }}
  {{- range $line := .lines | default (list (include "trimtab.replicaPanels" .leader | fromYamlArray)) }}
    {{- $width := div 24 (len $line) }}
    {{- $height := eq (first $line).type "stat" | ternary 4 8 }}
    {{- range $column, $panel := $line }}
      {{- $drawn := include "trimtab.panel" $panel | mustFromJson }}
      {{- $_ := set $drawn "id" (len $panels | add1) }}
      {{- $panels = append $panels (set $drawn "gridPos" (dict "x" (mul $column $width) "y" $y "w" $width "h" $height)) }}
    {{- end }}
    {{- $y = add $y $height }}
  {{- end }}
{{- end }}
{{- $frame := include "trimtab.dashboardFrame" . | fromYaml }}
{{- set $frame "panels" $panels | toPrettyJson }}
{{- end }}

{{- define "trimtab.dashboardFrame" -}}
uid: trimtab-{{ .name }}
title: {{ toJson .title }}
description: {{ toJson .description }}
tags: [trimtab]
schemaVersion: 39
graphTooltip: 1
refresh: 1m
time: {from: now-6h, to: now}
links: [{type: dashboards, title: trimtab, tags: [trimtab], keepTime: true}]
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: job
      label: Job
      type: query
      datasource: &source {type: prometheus, uid: "${datasource}"}
      query: label_values({{ .jobsOf }}, job)
      refresh: 2
      sort: 1
    - {name: filters, label: Filters, type: adhoc, datasource: *source}
{{- end }}

{{- define "trimtab.panel" -}}
{{- $look := get (include "trimtab.looks" . | fromYaml) .type }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $targets := list }}
{{- range $legend, $expr := .queries | default (include "trimtab.quantiles" .quantiles | fromYaml) }}
  {{- $target := dict "refId" (len $targets | add 65 | printf "%c") "datasource" $source "instant" (not (not $look.instant)) "range" (not $look.instant) }}
  {{- $_ := set $target "expr" (include "trimtab.query" (dict "expr" $expr "scope" `job="$job"`)) }}
  {{- $targets = append $targets (set $target "legendFormat" ($legend | replace "<" "{{" | replace ">" "}}")) }}
{{- end }}
{{- $steps := list (dict "value" nil "color" (empty .levels | ternary "blue" "green")) }}
{{- range .levels }}{{ $steps = append $steps (dict "value" (first .) "color" (last .)) }}{{ end }}
{{- $words := dict }}
{{- range $value, $word := .words }}
  {{- $_ := set $words (toString $value) (dict "text" (first $word) "color" (last $word) "index" $value) }}
{{- end }}
{{- $defaults := dict "unit" (.unit | default "short") "min" 0 "thresholds" (dict "mode" "absolute" "steps" $steps) }}
{{- if $words }}{{ $_ := set $defaults "mappings" (list (dict "type" "value" "options" $words)) }}{{ end }}
{{- $panel := dict "title" .title "description" .about "datasource" $source "targets" $targets }}
{{- $_ := set $panel "fieldConfig" (dict "defaults" (merge $defaults $look.defaults) "overrides" list) }}
{{- merge $panel (omit $look "defaults" "instant") | toJson }}
{{- end }}

{{- define "trimtab.looks" -}}
stat:
  type: stat
  instant: true
  defaults: {color: {mode: thresholds}}
  options: {colorMode: value, graphMode: none, reduceOptions: &last {calcs: [lastNotNull]}}
ranking:
  type: bargauge
  instant: true
  defaults: {color: {mode: thresholds}, decimals: 0}
  options: {orientation: horizontal, displayMode: basic, reduceOptions: *last}
timeline:
  type: state-timeline
  defaults: {color: {mode: fixed}}
  options: {showValue: never, mergeValues: true, legend: {showLegend: false}}
lines: &lines
  type: timeseries
  defaults: {color: &palette {mode: palette-classic}, custom: {fillOpacity: 8, showPoints: never}}
  options: {tooltip: &tooltip {mode: multi, sort: desc}, legend: {showLegend: true, displayMode: list, placement: bottom}}
stack:
  <<: *lines
  defaults: {color: *palette, custom: {fillOpacity: 40, showPoints: never, stacking: {mode: normal}}}
bars:
  type: timeseries
  interval: 1m
  maxDataPoints: 120
  defaults: {color: *palette, decimals: 0, custom: {drawStyle: bars, fillOpacity: 80, showPoints: never, stacking: {mode: normal}}}
  options: {tooltip: *tooltip, legend: {showLegend: true, displayMode: table, placement: right, calcs: [sum]}}
{{- end }}

{{- define "trimtab.quantiles" -}}
{{- range $percent := list 50 90 99 }}
p{{ $percent }}: histogram_quantile(0.{{ $percent }}, sum by (le) (rate({{ $ }}_bucket{$scope}[$__rate_interval])))
{{- end }}
{{- end }}

{{- define "trimtab.replicaPanels" -}}
- title: Leader
  type: timeline
  about: Blue while a replica does the work.
  words: [[standby, text], [leader, blue]]
  queries:
    <instance>: max by (instance) ({{ . }}{$scope})
- title: Memory
  type: lines
  unit: bytes
  about: Resident memory. Set the request above its peak.
  queries:
    <instance>: max by (instance) (process_resident_memory_bytes{$scope})
- title: CPU
  type: lines
  unit: percentunit
  about: The share of one core in use.
  queries:
    <instance>: sum by (instance) (rate(process_cpu_seconds_total{$scope}[$__rate_interval]))
{{- end }}
