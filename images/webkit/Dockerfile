# For `harness shots serve --browser webkit`. Python runs the harness's end of the tunnel.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

ENV LANG=C.UTF-8
# WebKitGTK has no headless mode, so it draws on Xvfb. glib-networking brings TLS.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates fonts-liberation gir1.2-webkit2-4.1 glib-networking python3-gi \
      webkit2gtk-driver xvfb \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*

# WebKit reads roots from one file alone. Each container writes it, with any of --ca-cert added.
RUN mkdir /opt/lab && mv /etc/ssl/certs/ca-certificates.crt /opt/lab/roots.pem \
 && ln -s /tmp/.roots.pem /etc/ssl/certs/ca-certificates.crt
COPY fonts.conf /etc/fonts/local.conf

USER 65534:65534
