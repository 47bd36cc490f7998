apiVersion: apps/v1
kind: Deployment
metadata:
  name: veery
spec:
  replicas: 1
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named veery would otherwise set VEERY_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: veery
          image: veery
          args: [serve, all, --host=0.0.0.0, --port=7733, --metrics-port=9733, --stop-notice=5]
          env:
            # The kubelet's gRPC probes speak no TLS.
            - name: VEERY_ALLOW_PLAINTEXT
              value: "true"
          envFrom:
            - secretRef:
                name: veery
          ports:
            - name: grpc
              containerPort: 7733
            - name: metrics
              containerPort: 9733
          # The port opens once the schema is migrated.
          startupProbe:
            grpc:
              port: 7733
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc:
              port: 7733
            timeoutSeconds: 5
          livenessProbe:
            grpc:
              port: 7733
              service: liveness
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "1"
              memory: 768Mi
            limits:
              memory: 1536Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
