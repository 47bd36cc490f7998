apiVersion: apps/v1
kind: Deployment
metadata:
  name: veery
spec:
  # The autoscaler owns `replicas`.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
  template:
    spec:
      containers:
        - name: veery
          args: [serve]
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: veery
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: veery
  minReplicas: 1
  maxReplicas: 2
  metrics:
    - type: Resource
      resource:
        name: cpu
        # A process has one event loop, so this is a share of one core whatever the pod requests.
        target:
          type: AverageValue
          averageValue: 600m
  behavior:
    scaleDown:
      # A new pod has cold caches, so one that is warm is given up slowly.
      stabilizationWindowSeconds: 900
      policies:
        - type: Pods
          value: 1
          periodSeconds: 120
