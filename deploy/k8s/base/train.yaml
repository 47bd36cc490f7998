apiVersion: batch/v1
kind: CronJob
metadata:
  name: veery-train
  labels: &train {app.kubernetes.io/component: train}
spec:
  schedule: 17 3 * * *
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 21600
      template:
        metadata:
          labels: *train
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            # It is a client, so it has neither the stores' passwords nor the servers' key.
            - name: veery
              image: veery
              args: [train]
              env:
                - {name: VEERY_ADDRESS, value: "dns:///veery:7733"}
                - {name: VEERY_TLS_CA, value: /etc/veery/tls/ca.crt}
              envFrom:
                - secretRef: {name: veery-token}
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 8Gi}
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
              secret:
                secretName: veery-tls
                items: [{key: ca.crt, path: ca.crt}]
            - name: tmp
              emptyDir: {}
