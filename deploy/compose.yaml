# Z29C on one host. It needs POSTGRES_PASSWORD and Z29C_TOKEN in .env; see docs/guides/production.md.
name: z29c

x-z29c: &z29c
  build: ..
  restart: unless-stopped
  init: true
  environment:
    # Neither has TLS, on a network that does not leave this host.
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_TLS: "false"
    DATABASE_URL: postgres://z29c:${POSTGRES_PASSWORD:?}@postgres:5432/z29c?sslmode=disable
    Z29C_TOKEN: ${Z29C_TOKEN:?}
    ARCHIVE: /data
  volumes:
    - .:/etc/z29c:ro
    - archive:/data
  depends_on:
    postgres: { condition: service_healthy }
    retention: { condition: service_completed_successfully }

services:
  postgres:
    image: docker.io/library/postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: z29c
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, z29c]
      interval: 5s
      retries: 24

  # One node on one file, with no sign-in. To use a cluster, change both TEMPORAL_ variables and drop this service and the next.
  temporal:
    image: docker.io/temporalio/temporal:1.7.0
    restart: unless-stopped
    command:
      - server
      - start-dev
      - --ip=0.0.0.0
      - --port=7233
      - --ui-port=8233
      - --db-filename=/home/temporal/temporal.db
      - --sqlite-pragma=journal_mode=WAL
      - --search-attribute=Z29cState=Keyword
      - --search-attribute=Z29cSubject=Keyword
      - --search-attribute=Z29cKey=Keyword
      - --search-attribute=Z29cBatch=Keyword
      - --search-attribute=Z29cDestinations=KeywordList
      - --dynamic-config-value=frontend.enableServerVersionCheck=false
      - --dynamic-config-value=matching.useNewMatcher=true
      - --dynamic-config-value=matching.enableFairness=true
      - --dynamic-config-value=system.enableActivityEagerExecution=true
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default, --address=127.0.0.1:7233]
      interval: 5s
      retries: 24

  # Temporal knows a key for this long.
  retention:
    image: docker.io/temporalio/temporal:1.7.0
    command: [operator, namespace, update, --namespace=default, --retention=720h, --address=temporal:7233]
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    <<: *z29c
    command: [worker, --host=0.0.0.0, --port=8080]
    deploy: { replicas: 2 }
    # Twice the longest timeout of a destination, which is SMTP's ten minutes.
    stop_grace_period: 21m

  gateway:
    <<: *z29c
    command: [serve, --host=0.0.0.0, --port=8080]
    ports:
      - 127.0.0.1:8080:8080

volumes:
  postgres:
  temporal:
  archive:
