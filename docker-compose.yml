# `make up` writes the secrets to .env, and starts this. Any MIEN_* setting in .env reaches the gateway.
name: mien

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    core: 0 # A core dump would put frames on disk.
  logging:
    driver: local

x-mien: &mien
  <<: *hardened
  build:
    context: .
    target: cpu
  stop_grace_period: 30s
  depends_on:
    redis:
      condition: service_healthy

x-redis: &redis redis://:${REDIS_PASSWORD:?run make up, which writes it to .env}@redis:6379

services:
  gateway:
    <<: *mien
    command: [serve]
    env_file:
      - path: .env
        required: false
    environment:
      MIEN_API_KEYS: ${MIEN_API_KEYS:?run make up, which writes it to .env}
      MIEN_REDIS: *redis
      MIEN_HOST: 0.0.0.0
      MIEN_PORT: "8000"
      MIEN_DATA_DIR: /data
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [default, inner]
    volumes: ["data:/data"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *mien
    command: [worker]
    environment:
      MIEN_REDIS: *redis
      MIEN_METRICS_HOST: 0.0.0.0
      MIEN_METRICS_PORT: "9100"
    networks: [inner]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  redis:
    <<: *hardened
    image: redis:7-alpine
    user: redis
    # The password goes by standard input, where no list of processes shows it.
    command:
      - sh
      - -c
      - |
        exec redis-server - --port 6379 --save '' --appendonly no <<END
        requirepass $$REDISCLI_AUTH
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up, which writes it to .env}
    networks: [inner]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 2s

networks:
  inner:
    internal: true

volumes:
  data:
