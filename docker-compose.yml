# A server on PostgreSQL and Redis. For eight workers: docker compose up --scale worker=8
name: matchyard

x-matchyard: &matchyard
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Makes each secret once. Each has a volume of its own, so that a service sees only those it needs.
  secrets:
    <<: *matchyard
    command:
      - sh
      - -ec
      - |
        for folder in /secrets/*; do
          [ -s "$$folder/secret" ] || python -c "import secrets; print(secrets.token_hex(24))" > "$$folder/secret"
        done
    volumes:
      - postgres-secret:/secrets/postgres
      - redis-secret:/secrets/redis
      - worker-secret:/secrets/worker

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: matchyard
      POSTGRES_DB: postgres
      POSTGRES_PASSWORD_FILE: /secrets/postgres/secret
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-secret:/secrets/postgres:ro
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, matchyard]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: { condition: service_completed_successfully }

  # It saves nothing: the database knows every job that is owed.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command:
      - sh
      - -c
      - exec redis-server --port 6379 --save "" --requirepass "$$(cat /secrets/redis/secret)"
    volumes:
      - redis-secret:/secrets/redis:ro
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH="$$(cat /secrets/redis/secret)" redis-cli -p 6379 ping | grep -q PONG
      interval: 5s
    depends_on:
      secrets: { condition: service_completed_successfully }

  server:
    <<: *matchyard
    restart: unless-stopped
    # As the entry point, so that `docker compose run server matchyard ...` finds the same services.
    entrypoint:
      - sh
      - -ec
      - |
        export MATCHYARD_DATABASE_URL="postgresql://matchyard:$$(cat /secrets/postgres/secret)@postgres:5432/postgres"
        export MATCHYARD_BROKER_URL="redis://:$$(cat /secrets/redis/secret)@redis:6379"
        export MATCHYARD_WORKER_TOKEN="$$(cat /secrets/worker/secret)"
        exec "$$@"
      - sh
    command: [matchyard, server]
    environment:
      MATCHYARD_DATA: /data
      MATCHYARD_HOST: 0.0.0.0
      MATCHYARD_PORT: "8000"
      MATCHYARD_PUBLIC_URL: ${MATCHYARD_PUBLIC_URL:-}
      MATCHYARD_LOG_JSON: "true"
    ports:
      - "${MATCHYARD_LISTEN:-127.0.0.1}:8000:8000"
    volumes:
      - data:/data
      - postgres-secret:/secrets/postgres:ro
      - redis-secret:/secrets/redis:ro
      - worker-secret:/secrets/worker:ro
    networks: [default, database]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 5s
      start_period: 60s
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *matchyard
    restart: unless-stopped
    command: [matchyard, worker, --workers, "1"]
    environment:
      MATCHYARD_URL: http://server:8000
      MATCHYARD_TOKEN_FILE: /secrets/worker/secret
      MATCHYARD_HEALTH_FILE: /tmp/heartbeat
      MATCHYARD_LOG_JSON: "true"
    volumes:
      - cache:/cache # Shared, so that rules are compiled and bots are built once
      - worker-secret:/secrets/worker:ro
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD-SHELL, "find /tmp/heartbeat -mmin -1 | grep -q ."]
      start_period: 60s
    depends_on:
      server: { condition: service_healthy }

networks:
  database:
    internal: true

volumes:
  cache:
  data:
  postgres:
  postgres-secret:
  redis-secret:
  worker-secret:
