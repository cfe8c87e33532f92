id: descheduler-pod-eviction-threshold-and-node-imbalance-sentinel
namespace: company.sre
description: |
  Audits the descheduler every 20 minutes with `trimtab sentinel audit`, and posts to Slack when it evicts too fast,
  fails, stalls or cannot be seen. Needs the secret SLACK_WEBHOOK_URL, and a Kestra later than 1.1: until then the
  Slack plugin lacks the task under the name used here.

# Each run starts from the state that the one before it stored.
concurrency:
  limit: 1

inputs:
  - id: descheduler_metrics_url
    type: STRING
    defaults: https://descheduler.kube-system.svc.cluster.local:10258/metrics
    description: A name that resolves to every replica is best.
  - id: target_cluster
    type: STRING
    defaults: production-k8s-cluster
    description: The cluster's name in alerts.
  - id: max_evictions_threshold
    type: INT
    defaults: 25
    description: Alert on more evictions than this in one cycle.
  - id: max_eviction_errors_threshold
    type: INT
    defaults: 2
    description: Alert on more failed evictions than this between two audits.
  - id: alert_on_any_eviction_error
    type: BOOL
    defaults: false
  - id: insecure_skip_tls_verify
    type: BOOL
    defaults: false
    description: Set it for a descheduler that signs its own certificate, as upstream does by default.
  - id: min_severity
    type: STRING
    defaults: warning
    description: With critical, Slack hears only of harm and blindness.

variables:
  # Built from the repository's Dockerfile and pushed where the worker can pull it.
  image: trimtab:0.1.0
  # Only a legacy webhook honours this. An app's webhook ignores it, and posts to the channel that it was made for.
  slack_channel: "#kubernetes-alerts"

tasks:
  - id: audit
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner:
      type: io.kestra.plugin.scripts.runner.docker.Docker
    containerImage: "{{ vars.image }}"
    timeout: PT5M
    # Inputs are never part of the command's text, so none can be read as shell code.
    env:
      DESCHEDULER_URL: "{{ inputs.descheduler_metrics_url }}"
      TARGET_CLUSTER: "{{ inputs.target_cluster }}"
      MAX_EVICTIONS: "{{ inputs.max_evictions_threshold }}"
      MAX_ERRORS: "{{ inputs.max_eviction_errors_threshold }}"
      ALERT_ON_ERROR: "{{ inputs.alert_on_any_eviction_error }}"
      SKIP_TLS_VERIFY: "{{ inputs.insecure_skip_tls_verify }}"
      MIN_SEVERITY: "{{ inputs.min_severity }}"
      SENTINEL_STATE: "{{ kv('sentinel_' ~ (inputs.target_cluster | slugify), errorOnMissing=false) ?? 'null' }}"
    commands:
      - trimtab sentinel audit -o kestra

  - id: keep_state
    type: io.kestra.plugin.core.kv.Set
    key: "{{ 'sentinel_' ~ (inputs.target_cluster | slugify) }}"
    kvType: STRING
    value: "{{ outputs.audit.vars.state }}"

  - id: manifest
    type: io.kestra.plugin.core.debug.Return
    format: "{{ outputs.audit.vars.manifest | toJson }}"

  - id: route
    type: io.kestra.plugin.core.flow.If
    condition: "{{ outputs.audit.vars.is_alerting }}"
    then:
      - id: alert
        type: io.kestra.plugin.slack.notifications.SlackIncomingWebhook
        url: "{{ secret('SLACK_WEBHOOK_URL') }}"
        payload: |
          {"channel": {{ vars.slack_channel | toJson }}, "mrkdwn": false, "text": {{ outputs.audit.vars.slack_text | toJson }} }
        retry:
          type: constant
          interval: PT10S
          maxAttempts: 3
        # The run then ends with a warning, and still returns the manifest.
        allowFailure: true
    else:
      - id: nominal
        type: io.kestra.plugin.core.log.Log
        message: "{{ outputs.audit.vars.summary }}"

# A run that could not audit at all must not pass for a quiet one.
errors:
  - id: failed
    type: io.kestra.plugin.slack.notifications.SlackIncomingWebhook
    url: "{{ secret('SLACK_WEBHOOK_URL') }}"
    payload: |
      {"channel": {{ vars.slack_channel | toJson }}, "text": "Descheduler sentinel: the audit failed to run. See Kestra execution {{ execution.id }}." }

outputs:
  - id: audit_manifest
    type: JSON
    value: "{{ outputs.manifest.value }}"

triggers:
  - id: every_20_minutes
    type: io.kestra.plugin.core.trigger.Schedule
    cron: "*/20 * * * *"
