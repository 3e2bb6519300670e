FROM browser-sandbox-lab:debian-1.61.0
USER root
RUN apt-get update && apt-get install -y --no-install-recommends nodejs npm
RUN npm install --global --ignore-scripts chrome-devtools-mcp@1.13.0
# It needs a newer Node.js than Debian's, and Playwright's package has one.
RUN ln -s /usr/local/lib/python3*/dist-packages/playwright/driver/node /usr/local/bin/node
