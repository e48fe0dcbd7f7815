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

      # These follow rdmatop's findings, which leave out unused ports, virtual functions and representors. Like faults
      # on several ports are one finding, which has the labels of the first.
      - alert: RdmaPortDown
        expr: max by (instance, device, port) (rdmatop_finding_info{kind=~"link_down|port_init",severity="critical"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.device }}/{{ $labels.port }} is not active"

      - alert: RdmaLinkFlapping
        expr: max by (instance, device, port) (rdmatop_finding_info{kind="link_flapping",severity="warning",device!=""})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: the link of {{ $labels.device }}/{{ $labels.port }} keeps going down"

      - alert: RdmaLinkErrors
        expr: max by (instance, device, port) (rdmatop_finding_info{kind="link_errors",severity="warning",device!=""})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: errors on {{ $labels.device }}/{{ $labels.port }}; check the cable"

      - alert: RdmaPortStalled
        expr: >
          avg_over_time(rdmatop_port_stall_ratio[5m]) > 0.25
          unless on (instance, device, port) rdmatop_port_info{counted="no"}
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

      # A virtual function has no resource series by default, but it has findings.
      - alert: RdmaVirtualFunctionNearLimit
        expr: >
          max by (instance, device) (rdmatop_finding_info{kind="resource_near_limit",severity!="info",pid=""})
          unless on (instance, device) rdmatop_resource_used
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.device }} is running out of QPs or other objects"

      - alert: RdmaCounterSaturated
        expr: rdmatop_port_saturated unless on (instance, device, port) rdmatop_port_info{counted="no"}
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

      # A cable's errors and flaps become part of these findings once their cause is known. A finding about this host's
      # own cable has the label `device`, and one about another cable of the fabric has `node`.
      - alert: RdmaCableFailing
        expr: >
          max by (instance, kind, device, node, port)
          (rdmatop_finding_info{kind=~"link_ber|optics_power|module_hot",severity="warning"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }}; run rdmatop cable '{{ or $labels.device $labels.node }}/{{ $labels.port }}'"

      # These two need `serve --fabric`. They leave out the cables of hosts, which have the alerts above, and which go
      # down at every reboot.
      - alert: RdmaSwitchLinkDown
        expr: >
          max by (node, port, peer_node, peer_port) (
            rdmatop_finding_info{kind=~"link_down|port_init",severity!="info"}
            and on (instance, guid, port) rdmatop_fabric_port_info{type="switch",peer_type="switch"}
          )
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.node }}/{{ $labels.port }} to {{ $labels.peer_node }}/{{ $labels.peer_port }} is not active"

      - alert: RdmaSwitchLinkFaulty
        expr: >
          max by (kind, node, port, peer_node, peer_port) (
            rdmatop_finding_info{kind=~"link_flapping|link_errors|link_degraded",severity!="info"}
            and on (instance, guid, port) rdmatop_fabric_port_info{type="switch",peer_type="switch"}
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} on the link to {{ $labels.peer_node }}; run rdmatop cable '{{ $labels.node }}/{{ $labels.port }}'"

      - alert: RdmaSwitchHardware
        expr: max by (node) (rdmatop_finding_info{kind="switch_hardware",severity="warning"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is too hot, or a fan of it has failed"

      # Light that fades foretells a failure long before it reaches the module's alarm. A dark port is only down.
      - alert: RdmaLightFading
        expr: >
          (avg_over_time(rdmatop_phy_rx_power_dbm[1h] offset 1d) - rdmatop_phy_rx_power_dbm > 2)
          and rdmatop_phy_rx_power_dbm > -35
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.device }}/{{ $labels.port }} receives over 2 dB less light than a day ago"
