# Two targets: `serving` (the default; no torch, no pmdarima) and `training`. Build from the project's folder:
#   docker build -f docker/Dockerfile --target serving -t egf-batch:0.1.0 .
# The base needs python3 (3.11 or newer) with venv, and CA certificates. Every package is pinned by constraints.txt.
ARG BASE_IMAGE=docker.io/library/python:3.11.13-slim-bookworm

FROM ${BASE_IMAGE} AS builder
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
RUN python3 -m venv /opt/egf
# The dependencies come before the code, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY egf_batch/__init__.py egf_batch/
RUN /opt/egf/bin/pip install --quiet . && /opt/egf/bin/pip uninstall --quiet --yes egf-batch

FROM builder AS serving-builder
COPY egf_batch egf_batch
RUN /opt/egf/bin/pip install --quiet --no-deps .

FROM builder AS training-builder
# On Linux, torch's default build brings gigabytes of CUDA. PIP_FIND_LINKS names a folder with a CPU wheel instead.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG PIP_FIND_LINKS
RUN if [ -z "${PIP_FIND_LINKS}" ]; then /opt/egf/bin/pip install --quiet --no-deps --index-url "${TORCH_INDEX}" torch; fi \
    && /opt/egf/bin/pip install --quiet '.[train]' && /opt/egf/bin/pip uninstall --quiet --yes egf-batch
COPY egf_batch egf_batch
RUN /opt/egf/bin/pip install --quiet --no-deps .

FROM ${BASE_IMAGE} AS runtime
# Libraries keep their caches under HOME. /store is for a volume, where the store is not on S3.
ENV PATH=/opt/egf/bin:${PATH} HOME=/tmp USER=egf PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 EGF_STORE=/store
RUN install --directory --owner 10001 --group 10001 /store
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["egf-batch"]
CMD ["--help"]

FROM runtime AS training
COPY --from=training-builder /opt/egf /opt/egf

FROM runtime AS serving
COPY --from=serving-builder /opt/egf /opt/egf
