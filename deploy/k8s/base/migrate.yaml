apiVersion: batch/v1
kind: Job
metadata:
  name: veery-migrate
  labels: &migrate {app.kubernetes.io/component: migrate}
spec:
  # A Job cannot be changed, so this one has to be gone before the next release is applied.
  ttlSecondsAfterFinished: 120
  backoffLimit: 10
  template:
    metadata:
      labels: *migrate
    spec:
      restartPolicy: OnFailure
      containers:
        - name: veery
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
