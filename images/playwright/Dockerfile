# The base holds the browsers, but not the Python package that drives them.
ARG BASE=mcr.microsoft.com/playwright/python:v1.61.0-noble
FROM ${BASE}

COPY requirements.txt check.py npm_packages.py /opt/lab/
RUN pip install --break-system-packages --no-cache-dir --require-hashes -r /opt/lab/requirements.txt
RUN python3 /opt/lab/npm_packages.py

# certutil adds roots for --ca-cert.
RUN command -v certutil || (apt-get update \
 && apt-get install -y --no-install-recommends libnss3-tools && rm -rf /var/lib/apt/lists/*)

# The check launches the browser, so a package that does not match the base fails here.
RUN python3 /opt/lab/check.py

# Compile Playwright's driver once, here, rather than at every start. The cache is per user.
RUN install -d -o 65534 /opt/lab/node-cache
USER 65534:65534
RUN NODE_COMPILE_CACHE=/opt/lab/node-cache python3 -m playwright --version
