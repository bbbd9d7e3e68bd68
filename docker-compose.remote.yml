# Lets workers on other machines join: docker compose -f docker-compose.yml -f docker-compose.remote.yml up
# Redis keeps its generated password, which the server hands to each worker that shows a worker token.
# Both ports open on every interface, or at the one address in MATCHYARD_LISTEN.
services:
  server:
    ports: !override
      - "${MATCHYARD_LISTEN:-0.0.0.0}:8000:8000"
  redis:
    ports:
      - "${MATCHYARD_LISTEN:-0.0.0.0}:6379:6379"
