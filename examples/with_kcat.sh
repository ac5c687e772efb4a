#!/bin/sh
# Publish two files to Kafka, print their verdicts and the alert between them, and withdraw the second.
# Usage: with_kcat.sh ORIGINAL.mid COPY.mid
set -eu
brokers=${MELSTREAM_KAFKA:-127.0.0.1:9092}
topics=${MELSTREAM_TOPIC_PREFIX:-melstream}

upload() {
    # murmur2 sends an id to the same partition as the HTTP API and Java clients do, which keeps its events in order.
    kcat -P -b "$brokers" -t "$topics.uploads" -X partitioner=murmur2_random -X message.max.bytes=16777216 "$@"
}

await() {
    until kcat -C -b "$brokers" -t "$topics.$1" -e -q | grep -F "\"id\":\"$2\""; do sleep 0.2; done
}

upload -k kcat-original -H owner=ada "$1"
await verdicts kcat-original
upload -k kcat-copy -H owner=bob "$2"
await verdicts kcat-copy
await alerts kcat-copy
echo "kcat-copy:" | upload -K : -Z
