apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../stateless]
nameSuffix: -earlybird-root
labels:
  - pairs: {app.kubernetes.io/component: earlybird-root}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: earlybird_root}
