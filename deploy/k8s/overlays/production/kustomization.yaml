# Several pods of each server, on stores that you run. Their addresses are in the Secret veery-stores.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: veery
resources: [../../base, network.yaml]
images:
  # Name the registry that you pushed the image to.
  - {name: veery, newName: localhost/veery, newTag: 0.1.0}
patches:
  # Replicas share no folder, so Media does not start without a bucket.
  - target: {kind: Deployment, name: veery-media}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: VEERY_MEDIA_BUCKET
            valueFrom:
              secretKeyRef: {name: veery-stores, key: VEERY_MEDIA_BUCKET}
  # Each pod opens up to 12 connections to Postgres.
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 2}
      - {op: replace, path: /spec/maxReplicas, value: 6}
  - target: {kind: HorizontalPodAutoscaler, name: veery-home-mixer|veery-timeline|veery-gateway}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 3}
      - {op: replace, path: /spec/maxReplicas, value: 16}
  - target: {kind: StatefulSet}
    patch: |
      - {op: replace, path: /spec/replicas, value: 2}
      - {op: replace, path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage, value: 100Gi}
  - target: {kind: Deployment|StatefulSet, name: "veery-earlybird-[0-9]+|veery-ranker"}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: "1", memory: 4Gi}, limits: {memory: 8Gi}}
