#!/bin/sh
# Publish two files over HTTP, read the alert between them, and withdraw the second.
# Usage: with_curl.sh ORIGINAL.mid COPY.mid
set -eu
url=${MELSTREAM_URL:-http://127.0.0.1:8750}

call() {
    # The token goes in by standard input, because other users can read a command's arguments.
    echo "Authorization: Bearer ${MELSTREAM_TOKEN:-}" | curl -sS --fail-with-body --retry 5 -H @- "$@"
}

call -T "$1" "$url/v1/works/curl-original?owner=ada&wait=30"
call -T "$2" "$url/v1/works/curl-copy?owner=bob&wait=30"
call "$url/v1/alerts?work=curl-copy"
call -X DELETE "$url/v1/works/curl-copy"
