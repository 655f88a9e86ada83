# Any image whose python3 is 3.11 or later and has the venv module will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
# The optional parts to include, from dask and postgres.
ARG EXTRAS=dask,postgres
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/foldwise \
    && /opt/foldwise/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"
# Compiles the solvers into the install, where any user can read them.
RUN /opt/foldwise/bin/python -c "import foldwise.server.tasks.preload"

FROM ${BASE_IMAGE}
COPY --from=build /opt/foldwise /opt/foldwise
# /data is open as /tmp is, so that `--user` works. What the server stores in it is private.
RUN useradd --uid 10001 --user-group --create-home foldwise \
    && install --directory --mode 1777 /data
USER 10001:10001
WORKDIR /data
# Another kind of CPU compiles the solvers again, once for each volume.
ENV PATH=/opt/foldwise/bin:$PATH \
    FOLDWISE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/compiled
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
# It refuses to start without FOLDWISE_API_KEYS or FOLDWISE_BEHIND_GATEWAY.
CMD ["foldwise", "serve", "--host", "0.0.0.0"]
