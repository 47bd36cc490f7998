# Headless: a cluster address would balance connections, and the mesh balances calls.
apiVersion: v1
kind: Service
metadata:
  name: veery
spec:
  clusterIP: None
  ports:
    - name: peer
      port: 7735
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: veery
spec:
  maxUnavailable: 1
  # Every pod is unready while Postgres is away, which must not keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {}
