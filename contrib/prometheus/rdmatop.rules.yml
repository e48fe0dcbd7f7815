# Alerts on the metrics of `rdmatop serve`, scraped as the job `rdmatop`.
# Test them with: promtool test rules rdmatop.rules.test.yml
groups:
  - name: rdmatop
    rules:
      - alert: RdmatopDown
        expr: up{job="rdmatop"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmatop on {{ $labels.instance }} cannot be scraped"

      - alert: RdmaSourceStale
        expr: rdmatop_source_status{status="stale"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: reading {{ $labels.name }} has hung, so its metrics are missing"

      # A port that was never cabled is no fault.
      - alert: RdmaPortDown
        expr: >
          rdmatop_port_state{state!="ACTIVE"}
          and ignoring (state) max_over_time(rdmatop_port_state{state="ACTIVE"}[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.device }}/{{ $labels.port }} is {{ $labels.state }}"

      - alert: RdmaLinkFlapping
        expr: increase(rdmatop_port_link_downed_total[1h]) >= 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: the link of {{ $labels.device }}/{{ $labels.port }} keeps going down"

      - alert: RdmaLinkErrors
        expr: increase(rdmatop_port_errors_total[1h]) > 120
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: errors on {{ $labels.device }}/{{ $labels.port }}; check the cable"

      - alert: RdmaPortStalled
        expr: avg_over_time(rdmatop_port_stall_ratio[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: congestion holds up {{ $labels.device }}/{{ $labels.port }}"

      - alert: RdmaResourceNearLimit
        expr: rdmatop_resource_ratio > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.device }} is running out of {{ $labels.kind }}"

      - alert: RdmaCounterSaturated
        expr: rdmatop_port_saturated
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.field }} of {{ $labels.device }}/{{ $labels.port }} no longer counts"

      - alert: RdmaCriticalFinding
        expr: max by (instance, kind) (rdmatop_finding_info{severity="critical"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }}; run rdmatop check there"
