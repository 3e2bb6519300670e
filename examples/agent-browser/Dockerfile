FROM browser-sandbox-lab:debian-1.61.0
USER root
RUN apt-get update && apt-get install -y --no-install-recommends nodejs npm
RUN npm install --global --ignore-scripts agent-browser@0.41.2
# The native program, as its own install script would link it. The wrapper starts Node.js at each call.
RUN cd /usr/local/lib/node_modules/agent-browser/bin && chmod +x agent-browser-linux-* \
 && ln -sf "$PWD/agent-browser-linux-$(node -p process.arch)" /usr/local/bin/agent-browser
