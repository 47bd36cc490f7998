# Nothing enters or leaves a pod in the namespace unless a policy below, or an overlay's, allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector: &veery
    matchLabels: {app.kubernetes.io/name: veery}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: *veery}]
      ports: [{port: 7733}, {port: 7735}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9733}]
  egress:
    - to: [{podSelector: {}}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clients
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [home-mixer, gateway]}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {veery-client: "true"}
      ports: [{port: 7733}, {port: 7734}]
