# The server beside an example renderer:
#   docker compose -f deploy/compose.yaml up --build
# Then open http://localhost:8080.
name: splatcollide

services:
  server:
    build: ..
    image: splatcollide
    environment:
      SPLATCOLLIDE_STATE_DIR: /var/lib/splatcollide
      SPLATCOLLIDE_MAX_TOTAL_BYTES: 2GiB
      SPLATCOLLIDE_MAX_BUFFERED_BYTES: 512MiB
      SPLATCOLLIDE_ALLOWED_HOSTS: server
    # Set SPLATCOLLIDE_TOKEN_FILE before publishing these beyond loopback.
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    volumes:
      - state:/var/lib/splatcollide
    mem_limit: 4g
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 1m
    restart: unless-stopped

  renderer:
    build:
      context: ..
      dockerfile: deploy/renderer/Dockerfile
    command: ["--grpc=server:50051"]
    init: true
    depends_on:
      server:
        condition: service_healthy
    restart: unless-stopped

volumes:
  state:
