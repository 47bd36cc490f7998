# Build from the repository's root: docker build -f deploy/k8s/Dockerfile .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY clients/veery clients/veery
COPY mesh mesh
COPY servers servers
RUN python3 -m venv /opt/veery \
    && /opt/veery/bin/pip install --no-cache-dir --constraint requirements.txt ".[server]"

FROM ${BASE}
COPY --from=build /opt/veery /opt/veery
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 7733
ENTRYPOINT ["/opt/veery/bin/veery"]
CMD ["serve", "all", "--host=0.0.0.0"]
