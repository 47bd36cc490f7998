# Postgres, PgBouncer, Redis, Kafka, a trace collector and S3. Add `to` with your stores' networks.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stores
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: veery}
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 5432}
        - {port: 6432}
        - {port: 6379, endPort: 6380}
        - {port: 9092, endPort: 9094}
        - {port: 4317}
        - {port: 443}
