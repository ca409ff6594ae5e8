# From the repository's root: docker build -f docker/site.Dockerfile -t benchsite .
FROM python:3.12-slim

COPY pyproject.toml constraints.txt README.md /source/
COPY benchsite /source/benchsite
COPY collector /source/collector
COPY kernels /source/kernels
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --system benchsite \
    && install --directory --owner benchsite /data

USER benchsite
ENV BENCHSITE_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
CMD ["benchsite", "serve", "--host", "0.0.0.0"]
