# Build from the repository's root: docker build -f deploy/Dockerfile -t localhost/veery:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# Only `veery train` needs the second, which is more than half of the image.
ARG EXTRAS=server,train
WORKDIR /source
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY clients/veery clients/veery
COPY mesh mesh
COPY servers servers
RUN python3 -m venv /opt/veery \
    && /opt/veery/bin/pip install --no-cache-dir --constraint requirements.txt ".[${EXTRAS}]"

FROM ${BASE}
COPY --from=build /opt/veery /opt/veery
# A new Docker volume takes its owner from here.
RUN install --directory --owner=10001 --group=10001 /var/lib/veery
ENV PATH=/opt/veery/bin:/usr/local/bin:/usr/bin:/bin VEERY_DATA_FOLDER=/var/lib/veery
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 7733 7734
ENTRYPOINT ["veery"]
CMD ["serve", "all", "--host=0.0.0.0"]
