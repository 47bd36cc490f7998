# `kubectl apply -k deploy/k8s` gives the small overlay. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - overlays/small
