apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - servers/gizmoduck
  - servers/socialgraph
  - servers/tweetypie
  - servers/timeline
  - servers/fanout
  - servers/media
  - servers/ranker
  - servers/earlybird-0
  - servers/earlybird-1
  - servers/earlybird-root
  - servers/home-mixer
  - servers/gateway
  - entrances.yaml
  - network.yaml
  - migrate.yaml
  - train.yaml
labels:
  - pairs: {app.kubernetes.io/name: veery}
    includeTemplates: true
patches:
  - path: every-server.yaml
    target: {kind: Deployment|StatefulSet}
  - path: every-pod.yaml
    target: {kind: Deployment|StatefulSet|Job}
# Its name ends in a hash of its contents, so a changed setting rolls the pods.
configMapGenerator:
  - name: veery
    literals:
      - VEERY_HOST=0.0.0.0
      - VEERY_PORT=7733
      - VEERY_HTTP_PORT=7734
      - VEERY_PEER_PORT=7735
      - VEERY_PROBE_PORT=7736
      - VEERY_METRICS_PORT=9733
      - VEERY_DATA_FOLDER=/var/lib/veery
      - VEERY_SEARCH_PARTITIONS=2
      - VEERY_TLS_CERT=/etc/veery/tls/tls.crt
      - VEERY_TLS_KEY=/etc/veery/tls/tls.key
      - VEERY_TLS_CA=/etc/veery/tls/ca.crt
      - VEERY_TLS_SERVER_NAME=veery
      # Time for the cluster's DNS to drop the pod, and for callers, who ask every 5 s, to notice.
      - VEERY_STOP_NOTICE=15
      - >-
        VEERY_PEERS=gizmoduck=dns:///veery-gizmoduck:7735,
        socialgraph=dns:///veery-socialgraph:7735,
        tweetypie=dns:///veery-tweetypie:7735,
        timeline=dns:///veery-timeline:7735,
        fanout=dns:///veery-fanout:7735,
        media=dns:///veery-media:7735,
        ranker=dns:///veery-ranker:7735,
        earlybird-0=dns:///veery-earlybird-0:7735,
        earlybird-1=dns:///veery-earlybird-1:7735,
        earlybird_root=dns:///veery-earlybird-root:7735,
        home_mixer=dns:///veery-home-mixer:7735
