# cp docker/example.env docker/.env, fill it in, then: docker compose -f docker/compose.yaml up --build --detach
name: benchsite

x-site: &site
  image: benchsite
  pull_policy: never
  env_file: .env
  environment:
    BENCHSITE_DATABASE_URL: postgresql://benchsite:${POSTGRES_PASSWORD:?set it in docker/.env}@postgresql/benchsite
    BENCHSITE_REDIS_URL: redis://redis:6379/0
    BENCHSITE_LOG_FORMAT: json
    BENCHSITE_ALIVE_FILE: /tmp/alive
  volumes: [site:/data]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-reaches-the-broker: &reaches-the-broker
  test: [CMD-SHELL, 'find "$$BENCHSITE_ALIVE_FILE" -mmin -1 | grep .']
  interval: 10s
  start_period: 30s

services:
  migrate:
    <<: *site
    build: {context: .., dockerfile: docker/site.Dockerfile}
    command: [benchsite, migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgresql: {condition: service_healthy}

  web: &web
    <<: *site
    command: [benchsite, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/readyz"]
      interval: 10s
      start_period: 30s

  web-2:
    <<: *web
    ports: ["127.0.0.1:8001:8000"]

  worker:
    <<: *site
    command: [benchsite, worker]
    healthcheck: *reaches-the-broker
    deploy: {replicas: 2}

  beat:
    <<: *site
    command: [benchsite, beat]
    healthcheck: *reaches-the-broker

  postgresql:
    image: postgres:17
    environment:
      POSTGRES_USER: benchsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgresql:/var/lib/postgresql/data]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, which the image keeps closed until it has created the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, benchsite]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    # It holds nothing that the database lacks.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgresql:
  site:
