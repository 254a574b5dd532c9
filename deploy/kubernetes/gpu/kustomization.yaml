# Workers on GPUs, scaled by KEDA on the share of their time that they work.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mien
resources: [../base, scaling.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: mien-worker}
      spec:
        template:
          spec:
            containers:
              - name: worker
                image: registry.example.org/mien:gpu
                env:
                  - {name: MIEN_THREADS, value: "4"}
                resources:
                  requests: {cpu: "4", memory: 4Gi}
                  limits: {memory: 12Gi, nvidia.com/gpu: 1}
  - patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: mien-worker}
