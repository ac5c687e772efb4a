#!/bin/sh
# Usage, in Redis's data folder: start_redis.sh SERVER [OPTION]...
#
# A kill can cut Redis's log in the middle of a transaction. The server then drops only the torn command, and on the
# start after that it applies the half that is left. So the whole unfinished transaction is cut off first. Nobody was
# told that it had been stored. Damage with a finished transaction after it is left for the server to report.

# The last byte is left out, because grep would take a line that lacks its newline for a whole one.
has_finished_transaction() {
    tail -c "$spare_bytes" "$log" | head -c "$((spare_bytes - 1))" | grep -aqix "exec$(printf '\r')"
}

check=${1%-server}-check-aof
if [ -f appendonlydir/appendonly.aof.manifest ]; then
    log=appendonlydir/$(awk 'END { print $2 }' appendonlydir/appendonly.aof.manifest)
    spare_bytes=$("$check" "$log" | sed -n 's/.*diff=\([0-9]*\).*/\1/p')
    if [ "${spare_bytes:-0}" -gt 0 ] && ! has_finished_transaction; then
        echo y | "$check" --fix "$log"
    fi
fi
exec "$@"
