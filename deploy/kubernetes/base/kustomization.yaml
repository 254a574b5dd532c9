# kubectl create namespace mien
# make .env && kubectl --namespace mien create secret generic mien --from-env-file .env
# kubectl apply --kustomize deploy/kubernetes/base
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mien
resources: [redis.yaml, gateway.yaml, worker.yaml]
images:
  - name: mien
    newName: registry.example.org/mien # Push the images to a registry of your own.
    newTag: cpu
