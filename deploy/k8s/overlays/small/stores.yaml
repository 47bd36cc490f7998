apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: &postgres {app.kubernetes.io/name: postgres}
  template:
    metadata:
      labels: *postgres
    spec:
      containers:
        - name: store
          image: postgres:18
          # Each of Veery's processes opens up to 12.
          args: [-c, max_connections=400, -c, shared_buffers=512MB]
          env:
            - {name: POSTGRES_USER, value: veery}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: veery-stores, key: POSTGRES_PASSWORD}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=veery]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
      volumes:
        - {name: socket, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: valkey
spec:
  # Two at once would each get some of the deliveries.
  strategy: {type: Recreate}
  selector:
    matchLabels: &valkey {app.kubernetes.io/name: valkey}
  template:
    metadata:
      labels: *valkey
    spec:
      containers:
        - name: store
          image: valkey/valkey:9
          # It holds only caches, so it saves nothing.
          command: [valkey-server]
          args: [--requirepass, $(PASSWORD), --save, "", --maxmemory, 768mb, --maxmemory-policy, allkeys-lru]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: veery-stores, key: VALKEY_PASSWORD}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1280Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jaeger
spec:
  selector:
    matchLabels: &jaeger {app.kubernetes.io/name: jaeger}
  template:
    metadata:
      labels: *jaeger
    spec:
      containers:
        - name: store
          # With no configuration it keeps the newest traces in memory.
          image: jaegertracing/jaeger:2.12.0
          env:
            - {name: JAEGER_LISTEN_HOST, value: 0.0.0.0}
          ports:
            - {name: otlp, containerPort: 4317}
            - {name: ui, containerPort: 16686}
          readinessProbe:
            tcpSocket: {port: 4317}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app.kubernetes.io/name: postgres}
  ports:
    - port: 5432
---
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  selector: {app.kubernetes.io/name: valkey}
  ports:
    - port: 6379
---
apiVersion: v1
kind: Service
metadata:
  name: jaeger
spec:
  selector: {app.kubernetes.io/name: jaeger}
  ports:
    - port: 4317
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stores
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [postgres, valkey, jaeger]}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: veery}
      ports: [{port: 5432}, {port: 6379}, {port: 4317}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: veery-media
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
