apiVersion: apps/v1
kind: Deployment
metadata:
  name: mien-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: mien-gateway}
  template:
    metadata:
      labels: {app: mien-gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set variables that begin with MIEN_.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          image: mien
          args: [serve]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: mien, key: REDIS_PASSWORD}
            - name: MIEN_REDIS
              value: redis://:$(REDIS_PASSWORD)@mien-redis:6379
            - name: MIEN_API_KEYS
              valueFrom:
                secretKeyRef: {name: mien, key: MIEN_API_KEYS}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /readyz: without workers, clients should get Mien's 503, and their finished jobs.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]} # Until the Service has stopped sending connections.
          volumeMounts:
            - {name: data, mountPath: /data}
      terminationGracePeriodSeconds: 40
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: mien-data}
---
apiVersion: v1
kind: Service
metadata:
  name: mien
spec:
  selector: {app: mien-gateway}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mien-data
spec:
  accessModes: [ReadWriteMany] # It must support file locks, as NFS 4 and CephFS do.
  resources:
    requests: {storage: 200Gi}
