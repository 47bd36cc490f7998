# Jaeger with traces in memory, listening only where the test tells it to.
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none

extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 1000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:API_ADDRESS}
    grpc:
      endpoint: ${env:GRPC_API_ADDRESS}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_ADDRESS}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory
