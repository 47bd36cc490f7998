# A patch for every pod that runs Veery's image and is not on a schedule.
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named veery would otherwise set VEERY_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: veery
          image: veery
          envFrom:
            - configMapRef: {name: veery}
            - secretRef: {name: veery-token}
            - secretRef: {name: veery-stores}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tls, mountPath: /etc/veery/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: veery-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
