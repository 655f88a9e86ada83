# Two replicas on PostgreSQL, an S3 store and a Dask cluster. See docs/deployment.md.
name: foldwise

x-foldwise: &foldwise
  build: .
  init: true
  restart: unless-stopped

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: foldwise
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET}

services:
  # Not `replicas` with a range of ports: Compose can give the same one to both.
  api: &api
    <<: *foldwise
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s
    environment:
      <<: *s3-credentials
      FOLDWISE_API_KEYS: ${FOLDWISE_API_KEYS:?set FOLDWISE_API_KEYS}
      FOLDWISE_DATABASE_URL: postgresql://foldwise@postgres/foldwise
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      FOLDWISE_BLOB_URL: s3://foldwise
      AWS_ENDPOINT: http://s3:8333
      AWS_ALLOW_HTTP: "true"
      AWS_REGION: us-east-1
      FOLDWISE_DASK_SCHEDULER: tcp://scheduler:8786
    depends_on: [postgres, s3, scheduler]

  api-2:
    <<: *api
    ports: ["127.0.0.1:8001:8000"]

  # Dask runs whatever it is sent, so none of its ports is published.
  scheduler:
    <<: *foldwise
    command: dask scheduler --host scheduler --no-dashboard
    healthcheck:
      disable: true

  worker:
    <<: *foldwise
    deploy:
      replicas: 2
    command: dask worker tcp://scheduler:8786 --nthreads 1 --no-nanny --no-dashboard
    healthcheck:
      disable: true
    depends_on: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["records:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 port checks credentials, so the others stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3-credentials
    volumes: ["blobs:/data"]

volumes:
  records:
  blobs:
