ARG BASE=debian:bookworm-slim
FROM ${BASE}

ENV PLAYWRIGHT_BROWSERS_PATH=/ms-playwright LANG=C.UTF-8
COPY requirements.txt check.py npm_packages.py /opt/lab/

# One layer, so that what is deleted takes no space. libnss3-tools adds roots for --ca-cert.
# Mesa and its LLVM come as dependencies, and a headless browser loads neither.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates chromium-headless-shell fonts-liberation libnss3-tools python3 python3-pip \
 && pip install --break-system-packages --no-cache-dir --require-hashes -r /opt/lab/requirements.txt \
 && apt-get purge -y --auto-remove python3-pip \
 && ln -s python3 /usr/local/bin/python && ln -s /usr/bin/python3 /usr/local/bin/python3 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/lib/*/dri /usr/lib/*/libLLVM* /usr/lib/*/libz3*

# Fonts for other scripts and for emoji, or a screenshot shows boxes. One face of each is kept.
# Their index is made here, or Chromium would scan them at every start. It holds the folder's
# time, of which an image keeps only whole seconds.
RUN apt-get update && apt-get install -y --no-install-recommends fontconfig && cd /tmp \
 && apt-get download fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
 && for package in *.deb; do dpkg -x $package noto; done && mkdir /usr/share/fonts/noto \
 && for face in ColorEmoji SansCJK-Regular $(printf 'Sans%s-Regular ' Arabic Armenian Bengali \
      Devanagari Ethiopic Georgian Gujarati Gurmukhi Hebrew Kannada Khmer Lao Malayalam Math \
      Myanmar Oriya Sinhala Symbols Symbols2 Tamil Telugu Thai); \
    do cp noto/usr/share/fonts/*/noto/Noto$face.tt? /usr/share/fonts/noto || exit 1; done \
 && find /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d @1 {} + && fc-cache -f \
 && rm -rf /tmp/* /var/lib/apt/lists/* /var/cache/apt/*

RUN python3 /opt/lab/npm_packages.py

# Debian has the browser, so put it where Playwright looks for its own download.
# The check launches it and records both versions in /opt/lab/versions.json.
RUN python3 /opt/lab/check.py --link /usr/lib/chromium/chromium-headless-shell

# Compile Playwright's driver once, here, rather than at every start. The cache is per user.
RUN install -d -o 65534 /opt/lab/node-cache
USER 65534:65534
RUN NODE_COMPILE_CACHE=/opt/lab/node-cache python3 -m playwright --version
