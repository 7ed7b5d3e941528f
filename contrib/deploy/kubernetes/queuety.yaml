# Workers that KEDA scales on the queue's depth, and the dashboard that it asks for that depth.
# Change the image, and "default" in the two URLs if your namespace is another. Create first:
#
#   kubectl create secret generic queuety --from-literal QUEUETY_URL=postgresql://...
#   kubectl create secret generic queuety-web --from-literal token="$(openssl rand -hex 24)"
apiVersion: apps/v1
kind: Deployment
metadata: {name: queuety-worker}
spec:
  selector: {matchLabels: {app: queuety-worker}}
  template:
    metadata: {labels: {app: queuety-worker}}
    spec:
      terminationGracePeriodSeconds: 35  # The worker's shutdown_grace, and ten seconds more.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: worker
          # Without a CPU limit, the default would be a process for each of the node's CPUs.
          command: [queuety, work, --json, --processes, "2", --threads, "4"]
          image: app:1
          envFrom: [{secretRef: {name: queuety}}]
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          # Each probe starts Python, which can take longer than the default timeout of a second.
          startupProbe:  # The jobs get five minutes to import.
            exec: {command: [queuety, health, --ready]}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 60
          readinessProbe:
            exec: {command: [queuety, health, --ready]}
            periodSeconds: 30
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [queuety, health]}
            periodSeconds: 30
            timeoutSeconds: 10
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queuety-web}
spec:
  replicas: 1
  selector: {matchLabels: {app: queuety-web}}
  template:
    metadata: {labels: {app: queuety-web}}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: web
          command: [queuety, web, --read-only, --host, 0.0.0.0, --port, "8000"]
          image: app:1
          envFrom: [{secretRef: {name: queuety}}]
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          env:
            - name: QUEUETY_DASHBOARD__TOKEN
              valueFrom: {secretKeyRef: {name: queuety-web, key: token}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          readinessProbe:
            tcpSocket: {port: 8000}
---
apiVersion: v1
kind: Service
metadata: {name: queuety-web}
spec:
  selector: {app: queuety-web}
  ports: [{port: 8000}]
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: queuety}
spec:
  secretTargetRef: [{parameter: token, name: queuety-web, key: token}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: queuety-worker}
spec:
  scaleTargetRef: {name: queuety-worker}
  minReplicaCount: 0  # Make it 1 if you have schedules or bridges, which only a live worker runs.
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 300
  # The trigger that asks for more pods wins. For one queue, add ?queue=NAME to each URL.
  triggers:
    # A pod for each 20 jobs that could start now.
    - type: metrics-api
      name: ready
      authenticationRef: {name: queuety}
      metadata:
        url: http://queuety-web.default.svc:8000/api/stats
        valueLocation: ready
        targetValue: "20"
        authMode: bearer
    # A pod for each 8 running jobs (processes times threads), so that busy workers stay.
    - type: metrics-api
      name: processing
      authenticationRef: {name: queuety}
      metadata:
        url: http://queuety-web.default.svc:8000/api/stats
        valueLocation: processing
        targetValue: "8"
        authMode: bearer
