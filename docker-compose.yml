# qsched with everything that it talks to, for a trial on one machine: docker compose up --build --wait
name: qsched

services:
  qsched:
    build: .
    environment:
      QSCHED_DATABASE_URL: postgres://qsched:local-trial-only@postgres:5432/qsched?sslmode=disable
      QSCHED_REDIS_URL: redis://redis:6379
      QSCHED_TRINO_URL: http://qsched@trino:8080?catalog=memory&schema=default
      QSCHED_RESULTS_URL: file:///var/lib/qsched/results
      QSCHED_SMTP_URL: smtp://mailpit:1025?starttls=optional
      QSCHED_MAIL_FROM: qsched@example.com
      QSCHED_PUBLIC_URL: http://localhost:8080
      # These two defaults are public. For anything but a local trial, set your own in the environment.
      QSCHED_JWT_SECRET: ${QSCHED_JWT_SECRET:-local-trial-only-jwt-secret-not-for-production}
      QSCHED_SECRET_KEY: ${QSCHED_SECRET_KEY:-local-trial-only-secret-key-not-for-production}
    ports:
      - 127.0.0.1:8080:8080
    networks:
      default:
        aliases: [query-engine]
    volumes:
      - qsched:/var/lib/qsched
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      mailpit: {condition: service_healthy}
      trino: {condition: service_healthy}
    stop_grace_period: 1m # lets running queries finish
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: qsched
      POSTGRES_PASSWORD: local-trial-only
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, qsched]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --save, ""] # qsched refills it from PostgreSQL
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.30.1
    ports:
      - 127.0.0.1:8025:8025 # the inbox
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 5s
    restart: unless-stopped

  trino:
    image: trinodb/trino:434
    ports:
      - 127.0.0.1:8081:8080
    volumes:
      - ./scripts/sample-orders.sql:/sample-orders.sql:ro
    # The memory connector forgets its tables on a restart. So does this tmpfs, which tells
    # the health check to load the sample again.
    tmpfs:
      - /sample:mode=1777
    healthcheck:
      test: >-
        /usr/lib/trino/bin/health-check &&
        { test -e /sample/loaded || { trino --file /sample-orders.sql && touch /sample/loaded; }; }
      interval: 5s
      timeout: 1m
      start_period: 3m
    restart: unless-stopped

volumes:
  qsched:
  postgres:
