# Every server in one pod, on a Postgres and a Redis or Valkey that you provide.
#
#   docker build -f deploy/k8s/Dockerfile -t REGISTRY/veery:TAG .     (push it, and name it below)
#   kubectl create secret generic veery --from-env-file=veery.env
#   kubectl apply -k deploy/k8s
#
# veery.env sets VEERY_POSTGRES_URL, VEERY_REDIS_URL and VEERY_TOKEN, and any other VEERY_* setting.
# Traffic is not encrypted, so keep the Service inside the cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
labels:
  - pairs:
      app.kubernetes.io/name: veery
    includeSelectors: true
images:
  - name: veery
    # No image is published, and a bare name would be pulled from whoever owns it on a public registry.
    newName: localhost/veery
    newTag: 0.1.0
