# The scheduled jobs against a MinIO on this machine, for trying them out. From the project's folder:
#   export MINIO_PASSWORD=$(openssl rand -hex 16)
#   docker compose -f docker/compose.yaml run --rm evening      # or morning, retrain; or: evening status
# The bucket is at http://localhost:9001, for the user `egf`.
name: egf-batch

x-job: &job
  build: {context: .., dockerfile: docker/Dockerfile, target: serving}
  profiles: [jobs]
  depends_on:
    minio: {condition: service_healthy}
  environment:
    EGF_STORE: s3://egf/store
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_DEFAULT_REGION: us-east-1
    AWS_ACCESS_KEY_ID: egf
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?choose a password of 8 or more characters}
    ENTSOE_API_KEY: ${ENTSOE_API_KEY:-}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  command: [forecast, --scheduled]

services:
  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    # MinIO takes a folder in its data for a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/egf && exec minio server /data --console-address :9001"]
    environment:
      MINIO_ROOT_USER: egf
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?choose a password of 8 or more characters}
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9001:9001"]
    volumes: [data:/data]
    healthcheck: {test: [CMD, mc, ready, local], interval: 2s, retries: 30}
  morning:
    <<: *job
    env_file: [../jobs/common.env, ../jobs/morning.env]
  evening:
    <<: *job
    env_file: [../jobs/common.env, ../jobs/evening.env]
  retrain:
    <<: *job
    build: {context: .., dockerfile: docker/Dockerfile, target: training}
    env_file: [../jobs/common.env, ../jobs/retrain.env]
    command: [train]

volumes:
  data:
