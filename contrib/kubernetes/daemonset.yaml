# `rdmatop serve` on each node that has the label rdmatop=enabled. See docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: rdmatop
  labels:
    # No stricter level allows a pod to share the node's namespaces.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmatop
  namespace: rdmatop
  labels:
    app.kubernetes.io/name: rdmatop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmatop
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdmatop
    spec:
      nodeSelector:
        rdmatop: enabled
      # A node that is tainted for its GPUs, or for a fault, still needs watching.
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The kernel shows a port's counters and its network interface only in the node's network namespace.
      hostNetwork: true
      # It names the owner of a QP only in the node's pid namespace.
      hostPID: true
      containers:
        - name: rdmatop
          image: localhost/rdmatop:local
          imagePullPolicy: IfNotPresent
          command: [/usr/bin/rdmatop]
          args: [serve, --listen, "[$(POD_IP)]:9879"]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9879
          readinessProbe:
            httpGet:
              path: /health
              port: metrics
            periodSeconds: 15
            timeoutSeconds: 5
          # /health also fails while a driver hangs. A restart would not help, and would lose the history of flaps.
          livenessProbe:
            tcpSocket:
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            runAsNonRoot: true
            # Not `nobody`: a pod in the node's pid namespace can signal the node's processes of its own user.
            runAsUser: 59879
            runAsGroup: 59879
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            # Only the names of its folders are read. They give each pod's namespace and name.
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        - name: pod-logs
          hostPath:
            path: /var/log/pods
            type: Directory
