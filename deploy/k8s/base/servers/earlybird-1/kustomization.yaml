apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../partition]
nameSuffix: -earlybird-1
labels:
  - pairs: {app.kubernetes.io/component: earlybird-1}
    includeSelectors: true
patches:
  - target: {kind: StatefulSet}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --search-partition=1}
