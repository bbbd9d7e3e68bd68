# Lets workers on other machines join: docker compose -f docker-compose.yml -f docker-compose.remote.yml up
# Redis keeps its generated password, which the server hands to each worker that shows a worker token.
services:
  redis:
    ports:
      - "6379:6379"
