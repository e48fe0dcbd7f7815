# Makes the Prometheus Operator scrape the DaemonSet, with the labels that the supplied alerts and dashboard expect.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rdmatop
  namespace: rdmatop
  labels:
    app.kubernetes.io/name: rdmatop
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmatop
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        # The exporter's own pod would replace the label `pod` of jobs, and would start new series at each update.
        - action: labeldrop
          regex: pod|container
