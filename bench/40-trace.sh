#!/usr/bin/env bash
# Intel PT: hodo trace, with its whole function profile, beside libipt's block decoder, which only counts instructions.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

generator=$root/tools/make-pt-trace
trace=$data/ptbench
pt_trace "$trace"
pt_trace "$data/ptbench10" --repeat 10

totals='[.instructions, .taken_branches, .calls, .returns]'
ours=$("$hodo" trace -i "$trace/perf.data" --format json)
same "totals" "$(jq -c "$totals" "$trace/truth.json")" "$(jq -c "$totals" <<<"$ours")"
same "instruction counts" "$("$generator/libipt-baseline" "$trace")" "$(jq .instructions <<<"$ours")"

peer=$(measure "$generator/libipt-baseline $trace")
against_libipt() {
  compared=$(measure "$hodo trace -i $trace/perf.data $3")
  ratio "$1" "$2" "${peer% *}" "${compared% *}" s "${peer#* } MB against ${compared#* } MB"
  at_ten_times "$hodo trace -i $data/ptbench10/perf.data $3"
}
against_libipt "trace, one thread (libipt)" 6 "--threads 1"
beside_floor "scanning the packets" "$bin/scan_packets $trace/trace.pt"
against_libipt "trace, two threads (libipt)" 10 "--threads 2"
against_libipt "trace --totals, one thread (libipt)" 6 "--totals --threads 1"
against_libipt "trace --totals, two threads (libipt)" 10 "--totals --threads 2"

# Ten times the trace, into a pipe that is not read for a while. The peak includes the mapped file's pages.
for _ in {1..10}; do cat "$trace/trace.pt"; done >"$scratch/long.pt"
long=("$hodo" trace --raw "$scratch/long.pt" --maps "$trace/maps.txt")
bytes=$(/usr/bin/time -f %M -o "$scratch/peak" "${long[@]}" --addresses | { sleep 3 && wc -c; })
same "address counts" "$((80 * $(jq .instructions "$trace/truth.json")))" "$bytes"
figure "trace --addresses at ten times, slow pipe" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
