# What every server has beside its pods. Each folder in ../servers gives it a name and a selector.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml]
