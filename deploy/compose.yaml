# A coordinator and two workers over TLS. docs/deploying.md shows how to use them.
name: nohassle

x-member: &member
  image: nohassle
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    NH_CREDENTIALS: /etc/nohassle/credentials
    NH_COORDINATOR: tls+tcp://coordinator:7077
  depends_on:
    credentials: { condition: service_completed_successfully }

services:
  credentials:
    <<: *member
    build: { context: .., dockerfile: deploy/Dockerfile }
    pull_policy: build
    depends_on: {}
    network_mode: none
    command: [sh, -c, 'test -d "$$NH_CREDENTIALS" || nhctl cluster init "$$NH_CREDENTIALS"']
    volumes: ["credentials:/etc/nohassle"]

  coordinator:
    <<: *member
    restart: unless-stopped
    command: [nh-coordinator, --listen, "tls+tcp://*:7077", --http, "*:8443", --state, /var/lib/nohassle]
    ports: ["127.0.0.1:7077:7077", "127.0.0.1:8443:8443"]
    volumes: ["credentials:/etc/nohassle:ro", "state:/var/lib/nohassle"]

  worker:
    <<: *member
    restart: unless-stopped
    command: [nh-worker, --coordinator, "tls+tcp://coordinator:7077"]
    deploy:
      replicas: 2
      resources:
        limits: { memory: 2G } # A worker fits its own budget to this.
    volumes: ["credentials:/etc/nohassle:ro", /var/cache/nohassle]

  nhctl:
    <<: *member
    profiles: [tools]
    entrypoint: [nhctl]
    volumes: ["credentials:/etc/nohassle:ro", /var/cache/nohassle]

volumes:
  credentials:
  state:
