FROM browser-sandbox-lab:debian-1.61.0
USER root
RUN apt-get update && apt-get install -y --no-install-recommends nodejs npm
RUN npm install --global --ignore-scripts @playwright/mcp@0.0.86
