# A patch for every pod that serves.
kind: Deployment
metadata:
  name: any
spec:
  minReadySeconds: 5
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9733"
    spec:
      # VEERY_STOP_NOTICE, 5 s for the calls in flight, and time to save files.
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: veery}
          matchLabelKeys: [app.kubernetes.io/component]
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: veery}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: veery
          ports:
            - {name: grpc, containerPort: 7733}
            - {name: peer, containerPort: 7735}
            - {name: probe, containerPort: 7736}
            - {name: metrics, containerPort: 9733}
          # The ports open once the schema is migrated.
          startupProbe:
            grpc: {port: 7736, service: liveness}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 7736}
            periodSeconds: 5
            timeoutSeconds: 4
          # It passes while Postgres is away, when a restart would only lose the caches.
          livenessProbe:
            grpc: {port: 7736, service: liveness}
            timeoutSeconds: 5
            failureThreshold: 6
          # No limit on CPU: a throttled event loop stalls every call in flight.
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 1536Mi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/veery}
