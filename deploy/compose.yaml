# Untested with Docker. Three replicas on PostgreSQL, behind Caddy at http://localhost:7297. In this folder:
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --build --detach
#   docker compose exec sayso sayso link

name: sayso

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, because the first start listens on a socket alone while it creates the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sayso]
      interval: 2s
      retries: 30

  sayso:
    build: { context: .., dockerfile: deploy/Dockerfile }
    deploy: { replicas: 3 }
    restart: unless-stopped
    stop_grace_period: 35s
    depends_on:
      database: { condition: service_healthy }
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs: [{ source: settings, target: /data/home/sayso.toml }]
    # Each replica has a home of its own, but a run's steps must all find the same files.
    volumes: [workspace:/data/home/workspace, models:/data/cache]

  proxy:
    image: caddy:2
    restart: unless-stopped
    depends_on: [sayso]
    ports: ["127.0.0.1:7297:7297"]
    configs: [{ source: proxy, target: /etc/caddy/Caddyfile }]

configs:
  # The database is on this file's own network, and has no certificate.
  settings:
    content: |
      store = "postgres://sayso:$${POSTGRES_PASSWORD}@database/sayso?sslmode=disable"
      public_url = "http://localhost:7297"
      replicas.shared_workspace = true
  proxy:
    content: |
      :7297 {
        reverse_proxy {
          dynamic a sayso 7297 {
            refresh 5s
          }
          lb_try_duration 5s
          flush_interval -1
          transport http {
            keepalive 60s
          }
        }
      }

volumes:
  database:
  models:
  workspace:
