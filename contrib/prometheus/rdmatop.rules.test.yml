# Each alert fires for the first series, and not for the one beside it.
rule_files: [rdmatop.rules.yml]

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="rdmatop",instance="a"}'
        values: '0x10'
      - series: 'up{job="rdmatop",instance="b"}'
        values: '1x10'
    alert_rule_test:
      - alertname: RdmatopDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: rdmatop, instance: a}
            exp_annotations: {summary: "rdmatop on a cannot be scraped"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_source_status{instance="a",name="ports",status="stale"}'
        values: '1x10'
      - series: 'rdmatop_source_status{instance="a",name="sms",status="denied"}'
        values: '1x10'
    alert_rule_test:
      - alertname: RdmaSourceStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, name: ports, status: stale}
            exp_annotations: {summary: "a: reading ports has hung, so its metrics are missing"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="link_down",severity="critical",device="mlx5_0",port="1"}'
        values: '1x12'
      - series: 'rdmatop_finding_info{instance="a",kind="link_down",severity="info",device="mlx5_1",port="1"}'
        values: '1x12'
    alert_rule_test:
      - alertname: RdmaPortDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: mlx5_0, port: "1"}
            exp_annotations: {summary: "a: mlx5_0/1 is not active"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="link_flapping",severity="warning",device="mlx5_0",port="1"}'
        values: '1x12'
      - series: 'rdmatop_finding_info{instance="a",kind="link_flapping",severity="info",device="mlx5_1",port="1"}'
        values: '1x12'
    alert_rule_test:
      - alertname: RdmaLinkFlapping
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mlx5_0, port: "1"}
            exp_annotations: {summary: "a: the link of mlx5_0/1 keeps going down"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="link_errors",severity="warning",device="mlx5_0",port="1"}'
        values: '1x12'
      - series: 'rdmatop_finding_info{instance="a",kind="link_errors",severity="info",device="mlx5_1",port="1"}'
        values: '1x12'
    alert_rule_test:
      - alertname: RdmaLinkErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mlx5_0, port: "1"}
            exp_annotations: {summary: "a: errors on mlx5_0/1; check the cable"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_port_stall_ratio{instance="a",device="mlx5_0",port="1"}'
        values: '0.6x20'
      - series: 'rdmatop_port_stall_ratio{instance="a",device="mlx5_1",port="1"}'
        values: '0x12 0.9 0.9 0x6'
      - series: 'rdmatop_port_stall_ratio{instance="a",device="mlx5_2",port="1"}'
        values: '0.6x20'
      - series: 'rdmatop_port_info{instance="a",device="mlx5_2",port="1",role="virtual_function",counted="no"}'
        values: '1x20'
    alert_rule_test:
      - alertname: RdmaPortStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mlx5_0, port: "1"}
            exp_annotations: {summary: "a: congestion holds up mlx5_0/1"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_resource_ratio{instance="a",device="mlx5_0",kind="qp"}'
        values: '0.95x10'
      - series: 'rdmatop_resource_ratio{instance="a",device="mlx5_0",kind="cq"}'
        values: '0.5x10'
    alert_rule_test:
      - alertname: RdmaResourceNearLimit
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mlx5_0, kind: qp}
            exp_annotations: {summary: "a: mlx5_0 is running out of qp"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="resource_near_limit",severity="warning",device="mlx5_9"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="resource_near_limit",severity="warning",device="mlx5_8",pid="7"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="resource_near_limit",severity="warning",device="mlx5_0"}'
        values: '1x10'
      - series: 'rdmatop_resource_used{instance="a",device="mlx5_0",kind="qp"}'
        values: '8000x10'
    alert_rule_test:
      - alertname: RdmaVirtualFunctionNearLimit
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mlx5_9}
            exp_annotations: {summary: "a: mlx5_9 is running out of QPs or other objects"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_port_saturated{instance="a",device="mlx5_0",port="1",field="xmit_wait"}'
        values: '1x70'
    alert_rule_test:
      - alertname: RdmaCounterSaturated
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, device: mlx5_0, port: "1", field: xmit_wait}
            exp_annotations: {summary: "a: xmit_wait of mlx5_0/1 no longer counts"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="sm_missing",severity="critical"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="qp_error",severity="warning"}'
        values: '1x10'
    alert_rule_test:
      - alertname: RdmaCriticalFinding
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, kind: sm_missing}
            exp_annotations: {summary: "a: sm_missing; run rdmatop check there"}

  - interval: 1m
    input_series:
      - series: 'rdmatop_finding_info{instance="a",kind="optics_power",severity="warning",device="mlx5_2",port="1"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_ber",severity="warning",node="leaf-03",port="35"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_ber",severity="info",node="leaf-04",port="1"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_down",severity="warning",guid="0x1",node="leaf-01",port="33",peer_node="spine-01",peer_port="1"}'
        values: '1x10'
      - series: 'rdmatop_fabric_port_info{instance="a",guid="0x1",port="33",type="switch",peer_type="switch"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_down",severity="warning",guid="0x1",node="leaf-01",port="1",peer_node="gpu-001",peer_port="1"}'
        values: '1x10'
      - series: 'rdmatop_fabric_port_info{instance="a",guid="0x1",port="1",type="switch",peer_type="ca"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_errors",severity="warning",guid="0x1",node="leaf-01",port="34",peer_node="spine-02",peer_port="1"}'
        values: '1x10'
      - series: 'rdmatop_fabric_port_info{instance="a",guid="0x1",port="34",type="switch",peer_type="switch"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_flapping",severity="warning",guid="0x1",node="leaf-01",port="2",peer_node="gpu-002",peer_port="1"}'
        values: '1x10'
      - series: 'rdmatop_fabric_port_info{instance="a",guid="0x1",port="2",type="switch",peer_type="ca"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="link_errors",severity="info",guid="0x1",node="leaf-01",port="35",peer_node="spine-03",peer_port="1"}'
        values: '1x10'
      - series: 'rdmatop_fabric_port_info{instance="a",guid="0x1",port="35",type="switch",peer_type="switch"}'
        values: '1x10'
      - series: 'rdmatop_finding_info{instance="a",kind="switch_hardware",severity="warning",node="spine-02"}'
        values: '1x10'
    alert_rule_test:
      - alertname: RdmaCableFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: optics_power, device: mlx5_2, port: "1"}
            exp_annotations: {summary: "a: optics_power; run rdmatop cable 'mlx5_2/1'"}
          - exp_labels: {severity: warning, instance: a, kind: link_ber, node: leaf-03, port: "35"}
            exp_annotations: {summary: "a: link_ber; run rdmatop cable 'leaf-03/35'"}
      - alertname: RdmaSwitchLinkDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: leaf-01, port: "33", peer_node: spine-01, peer_port: "1"}
            exp_annotations: {summary: "The link from leaf-01/33 to spine-01/1 is not active"}
      - alertname: RdmaSwitchLinkFaulty
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: link_errors, node: leaf-01, port: "34", peer_node: spine-02, peer_port: "1"}
            exp_annotations: {summary: "link_errors on the link to spine-02; run rdmatop cable 'leaf-01/34'"}
      - alertname: RdmaSwitchHardware
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, node: spine-02}
            exp_annotations: {summary: "spine-02 is too hot, or a fan of it has failed"}

  - interval: 5m
    input_series:
      - series: 'rdmatop_phy_rx_power_dbm{instance="a",device="mlx5_0",port="1"}'
        values: '1x280 -2x30'
      - series: 'rdmatop_phy_rx_power_dbm{instance="a",device="mlx5_1",port="1"}'
        values: '1x280 0x30'
      - series: 'rdmatop_phy_rx_power_dbm{instance="a",device="mlx5_2",port="1"}'
        values: '1x280 -40x30'
    alert_rule_test:
      - alertname: RdmaLightFading
        eval_time: 25h30m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, device: mlx5_0, port: "1"}
            exp_annotations: {summary: "a: mlx5_0/1 receives over 2 dB less light than a day ago"}
