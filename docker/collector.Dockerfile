# From the repository's root: docker build -f docker/collector.Dockerfile -t benchsite-collector .
FROM debian:bookworm-slim

# Debian's OpenCL drivers and whatever your builds need. NVIDIA's container toolkit brings its own driver.
ARG PACKAGES=pocl-opencl-icd
# hadolint ignore=SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates gcc git libc6-dev python3-venv $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home benchsite

COPY . /source
RUN python3 -m venv /opt/benchsite \
    && /opt/benchsite/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source/collector

USER 10001
ENV PATH=/opt/benchsite/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility
# It holds the spool, so a run that could not be sent outlives its container.
VOLUME /home/benchsite
WORKDIR /home/benchsite
ENTRYPOINT ["benchsite-collector"]
CMD ["run"]
