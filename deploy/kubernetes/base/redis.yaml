apiVersion: apps/v1
kind: Deployment
metadata:
  name: mien-redis
spec:
  strategy: {type: Recreate} # Two at once would split gateways from workers.
  selector:
    matchLabels: {app: mien-redis}
  template:
    metadata:
      labels: {app: mien-redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set variables that begin with MIEN_.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          image: redis:7-alpine
          command:
            - sh
            - -c
            - |
              exec redis-server - --port 6379 --save '' --appendonly no <<END
              requirepass $REDISCLI_AUTH
              END
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: mien, key: REDIS_PASSWORD}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 4Gi}
          livenessProbe:
            tcpSocket: {port: 6379}
---
apiVersion: v1
kind: Service
metadata:
  name: mien-redis
spec:
  selector: {app: mien-redis}
  ports:
    - {port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mien-redis
spec:
  podSelector:
    matchLabels: {app: mien-redis}
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app, operator: In, values: [mien-gateway, mien-worker]}
