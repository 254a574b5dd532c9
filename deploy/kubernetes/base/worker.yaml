apiVersion: apps/v1
kind: Deployment
metadata:
  name: mien-worker
spec:
  selector:
    matchLabels: {app: mien-worker}
  template:
    metadata:
      labels: {app: mien-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set variables that begin with MIEN_.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          image: mien
          args: [worker]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: mien, key: REDIS_PASSWORD}
            - name: MIEN_REDIS
              value: redis://:$(REDIS_PASSWORD)@mien-redis:6379
            - {name: MIEN_METRICS_HOST, value: 0.0.0.0}
            - {name: MIEN_METRICS_PORT, value: "9100"}
          ports:
            - {name: metrics, containerPort: 9100}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 4Gi} # For the largest pictures and training sets.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 15
            timeoutSeconds: 5
---
# A worker uses at most one core, so its use of that is its load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mien-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mien-worker}
  minReplicas: 2
  maxReplicas: 50
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
