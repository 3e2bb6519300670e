# For previewing a project. It holds no browser. Python runs the harness's end of the tunnel.
ARG BASE=debian:trixie-slim
FROM ${BASE}

ENV LANG=C.UTF-8
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates nodejs npm python3 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && node --version && npm --version

USER 65534:65534
