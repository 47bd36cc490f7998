# One or two pods of each server, with a Postgres, a Valkey and a Jaeger of their own. None is replicated.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veery
resources: [../../base, stores.yaml]
images:
  # No image is published, and a bare name would be pulled from whoever owns it on a public registry.
  - {name: veery, newName: localhost/veery, newTag: 0.1.0}
configMapGenerator:
  - name: veery
    behavior: merge
    literals:
      - VEERY_OTLP_ENDPOINT=http://jaeger:4317
      - VEERY_CACHE_MEGABYTES=128
patches:
  - path: every-store.yaml
    target: {kind: Deployment|StatefulSet, name: postgres|valkey|jaeger}
  - target: {kind: Deployment|StatefulSet, name: veery-.*}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 100m, memory: 256Mi}
  # Media is kept in a folder, so one pod serves it.
  - target: {kind: HorizontalPodAutoscaler, name: veery-media}
    patch: |
      - {op: replace, path: /spec/maxReplicas, value: 1}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: veery-media}
      spec:
        strategy: {type: Recreate, rollingUpdate: null}
        template:
          spec:
            volumes:
              - name: data
                emptyDir: null
                persistentVolumeClaim: {claimName: veery-media}
