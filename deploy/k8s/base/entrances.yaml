# The gRPC API. Home-Mixer passes on what is not its own.
apiVersion: v1
kind: Service
metadata:
  name: veery
spec:
  # With the address dns:///veery.veery:7733, the SDK finds every pod and balances its calls.
  clusterIP: None
  selector: {app.kubernetes.io/component: home-mixer}
  ports:
    - {name: grpc, port: 7733, appProtocol: grpc}
---
# The HTTP API and the web page, for an ingress to send to.
apiVersion: v1
kind: Service
metadata:
  name: veery-http
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: https, port: 443, targetPort: 7734, appProtocol: https}
