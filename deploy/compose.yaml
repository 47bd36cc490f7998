# Veery on one machine, with its stores and Jaeger. See docs/kubernetes.md.
name: veery

services:
  veery:
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      VEERY_TOKEN: ${VEERY_TOKEN:?set it to a long random string}
      VEERY_POSTGRES_URL: postgresql://veery:${STORE_PASSWORD:?set it to random letters and digits}@postgres/veery
      VEERY_REDIS_URL: redis://:${STORE_PASSWORD}@valkey
      VEERY_OTLP_ENDPOINT: http://jaeger:4317
      VEERY_METRICS_PORT: "9733"
      # The ports are published on loopback alone.
      VEERY_ALLOW_PLAINTEXT: "true"
    ports: ["127.0.0.1:7733:7733", "127.0.0.1:7734:7734", "127.0.0.1:9733:9733"]
    volumes: ["veery:/var/lib/veery"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
      valkey: {condition: service_started}

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: veery
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=veery]
      interval: 2s
      retries: 60

  valkey:
    image: valkey/valkey:9
    command:
      [--requirepass, "${STORE_PASSWORD}", --save, "", --maxmemory, 768mb, --maxmemory-policy, allkeys-lru]
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

volumes:
  veery:
  postgres:
