apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mien-worker
spec:
  scaleTargetRef: {name: mien-worker}
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(mien_workers_busy)
        threshold: "0.6"
