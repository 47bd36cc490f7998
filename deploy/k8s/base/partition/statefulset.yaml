apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: veery
spec:
  serviceName: veery
  replicas: 1
  podManagementPolicy: Parallel
  template:
    spec:
      containers:
        - name: veery
          args: [serve, earlybird]
  # The index can be rebuilt from Postgres, so this needs no backup. It makes a restart quick.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
