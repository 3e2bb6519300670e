# For `harness shots serve --browser webkit`. Python runs the harness's end of the tunnel.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

ENV LANG=C.UTF-8
# WebKitGTK has no headless mode, so it draws on Xvfb. glib-networking brings TLS.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates fonts-liberation glib-networking python3 webkit2gtk-driver xvfb \
 && ln -s /usr/lib/*/webkit2gtk-4.1/MiniBrowser /usr/local/bin/MiniBrowser \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && test -x /usr/local/bin/MiniBrowser

# WebKit reads roots from one file alone. Each container writes it, with any of --ca-cert added.
RUN mkdir /opt/lab && mv /etc/ssl/certs/ca-certificates.crt /opt/lab/roots.pem \
 && ln -s /tmp/.roots.pem /etc/ssl/certs/ca-certificates.crt

USER 65534:65534
