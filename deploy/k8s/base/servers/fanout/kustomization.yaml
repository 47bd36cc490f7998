apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../stateless]
nameSuffix: -fanout
labels:
  - pairs: {app.kubernetes.io/component: fanout}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: fanout}
