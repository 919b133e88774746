# One image for both roles: a worker by default, and the gateway with "serve --host 0.0.0.0 --port 8080".
ARG BASE=docker.io/library/node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /app
COPY . .
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/documents/templates /app/documents/templates
COPY --from=build /app/dist /app/dist
# Temporal's native core takes its trusted authorities from the system, and the slim image has none.
RUN mkdir -p /data /etc/ssl/certs && chown node /data \
  && node -p "tls.rootCertificates.join('\n')" > /etc/ssl/certs/ca-certificates.crt \
  && ln -s /app/dist/apps/cli/main.js /usr/local/bin/z29c
USER node
WORKDIR /data
ENV Z29C_CONFIG=/etc/z29c/z29c.yaml
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=1m \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["z29c"]
CMD ["worker", "--host", "0.0.0.0", "--port", "8080"]
