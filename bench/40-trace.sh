#!/usr/bin/env bash
# Intel PT: hodo trace, with its whole function profile, beside libipt's block decoder, which only counts instructions.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

generator=$root/tools/make-pt-trace
trace=$data/ptbench
if [[ ! -e $trace/truth.json ]]; then
  "$generator/make-pt-trace" "$trace" -- sqlite3 :memory: ".read $root/tools/pt-benchmark.sql" >/dev/null
fi

totals='[.instructions, .taken_branches, .calls, .returns]'
ours=$("$hodo" trace -i "$trace/perf.data" --format json)
same "totals" "$(jq -c "$totals" "$trace/truth.json")" "$(jq -c "$totals" <<<"$ours")"
same "instruction counts" "$("$generator/libipt-baseline" "$trace")" "$(jq .instructions <<<"$ours")"

peer=$(measure "$generator/libipt-baseline $trace")
against_libipt() {
  local result
  result=$(measure "$hodo trace -i $trace/perf.data $3")
  ratio "$1" "$2" "${peer% *}" "${result% *}" s "${peer#* } MB against ${result#* } MB"
}
against_libipt "trace, one thread (libipt)" 6 "--threads 1"
against_libipt "trace, two threads (libipt)" 10 "--threads 2"
against_libipt "trace --totals, one thread (libipt)" 6 "--totals --threads 1"
against_libipt "trace --totals, two threads (libipt)" 10 "--totals --threads 2"

# Ten times the trace, into a pipe that is not read for a while. The peak includes the mapped file's pages.
for _ in {1..10}; do cat "$trace/trace.pt"; done >"$scratch/long.pt"
long=("$hodo" trace --raw "$scratch/long.pt" --maps "$trace/maps.txt")
/usr/bin/time -f %M -o "$scratch/peak" "${long[@]}" --nominal-ratio 30 --tsc-ratio 125 >/dev/null
figure "trace at ten times the size" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
bytes=$(/usr/bin/time -f %M -o "$scratch/peak" "${long[@]}" --addresses | { sleep 3 && wc -c; })
same "address counts" "$((80 * $(jq .instructions "$trace/truth.json")))" "$bytes"
figure "trace --addresses at ten times, slow pipe" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
