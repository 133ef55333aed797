# Example rules for Prometheus. With --metrics-prefix, change the names to match.
# Each replica reports the whole fleet, so the fleet's figures take the highest, and not the sum.
groups:
- name: pilotlight
  rules:
  - alert: PilotlightNodesFailed
    expr: max by (job) (pilotlight_nodes{verdict="failed"}) > 0
    labels: {severity: warning}
    annotations:
      summary: "The first boot has failed on {{ $value }} of the fleet's nodes."
  - alert: PilotlightNodesUnheard
    expr: max by (job, verdict) (pilotlight_nodes{verdict=~"silent|timed_out"}) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The verdict of {{ $value }} of the fleet's nodes is {{ $labels.verdict }}."
  - alert: PilotlightProvisioningSlow
    expr: histogram_quantile(0.9, sum by (job, le) (rate(pilotlight_provisioning_seconds_bucket[1h]))) > 1200
    labels: {severity: info}
    annotations:
      summary: One first boot in ten takes over 20 minutes.
  - alert: PilotlightStoreDown
    expr: pilotlight_store_up == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} cannot store reports. Its log says why."
  - alert: PilotlightWebhookBehind
    expr: max by (job) (pilotlight_webhook_pending) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The webhook has had notifications waiting for 15 minutes.
  - alert: PilotlightAbsent
    expr: absent(pilotlight_store_up)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No control plane is being scraped, so none of these alerts can fire.
