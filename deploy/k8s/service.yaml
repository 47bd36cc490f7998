apiVersion: v1
kind: Service
metadata:
  name: veery
spec:
  ports:
    - name: grpc
      port: 7733
      targetPort: grpc
