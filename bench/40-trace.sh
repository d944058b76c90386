#!/usr/bin/env bash
# Intel PT: hodo trace, with its whole function profile, beside libipt's block decoder, which only counts instructions.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

baseline=$root/tools/make-pt-trace/libipt-baseline
totals='[.instructions, .taken_branches, .calls, .returns]'

against_libipt() {
  compared=$(max_runs=5 measure "$hodo trace -i $trace/perf.data $2")
  ratio "$name: trace $2" "$1" "${peer% *}" "${compared% *}" s "${peer#* } MB against ${compared#* } MB"
}

for program in sqlite compiler perl xz sort; do
  for timing in '' cyc; do
    trace=$(pt_trace "$program" "$timing")
    name=$program${timing:+, $timing}
    for flags in '--threads 1' '--threads 2' '--totals --threads 7'; do
      # shellcheck disable=SC2086 # The flags are several words.
      ours=$("$hodo" trace -i "$trace/perf.data" --format json $flags)
      same "totals" "$(jq -c "$totals" "$trace/truth.json")" "$(jq -c "$totals" <<<"$ours")"
    done
    same "instruction counts" "$("$baseline" "$trace")" "$(jq .instructions <<<"$ours")"

    peer=$(max_runs=3 measure "$baseline $trace")
    against_libipt 6 "--totals --threads 1"
    against_libipt 4 "--threads 1"
    if [[ $name == sqlite ]]; then max_runs=5 beside_floor "scanning the packets" "$bin/scan_packets $trace/trace.pt"; fi
    against_libipt 7 "--threads 2"
    if [[ $name == sqlite || $name == compiler ]]; then
      max_runs=3 at_ten_times "$hodo trace -i $(pt_trace "$program" 10)/perf.data --threads 2"
    fi
  done
done

# Ten times the trace, into a pipe that is not read for a while. The peak includes the mapped file's pages.
trace=$(pt_trace compiler 10)
long=("$hodo" trace --raw "$trace/trace.pt" --maps "$trace/maps.txt")
bytes=$(/usr/bin/time -f %M -o "$scratch/peak" "${long[@]}" --addresses | { sleep 3 && wc -c; })
same "address counts" "$((8 * $(jq .instructions "$trace/truth.json")))" "$bytes"
figure "trace --addresses at ten times, slow pipe" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
