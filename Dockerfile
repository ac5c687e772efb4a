FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir /source \
    && useradd --create-home --uid 1000 melstream \
    && install --directory --owner melstream --mode 700 /data

USER melstream
# Compiled code is specific to the processor, so it is made on first start and kept with the data.
ENV MELSTREAM_DATA=/data NUMBA_CACHE_DIR=/data/compiled PYTHONUNBUFFERED=1
VOLUME /data
CMD ["melstream", "--help"]
