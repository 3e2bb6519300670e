FROM browser-sandbox-lab:debian-1.61.0
USER root
RUN apt-get update && apt-get install -y --no-install-recommends nodejs npm
RUN npm install --global --ignore-scripts agent-browser@0.41.2
RUN chmod +x /usr/local/lib/node_modules/agent-browser/bin/agent-browser-linux-*
