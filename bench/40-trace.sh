#!/usr/bin/env bash
# Intel PT: hodo trace, with its whole function profile, beside libipt's block decoder, which only counts instructions.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

baseline=$root/tools/make-pt-trace/libipt-baseline
totals='[.instructions, .taken_branches, .calls, .returns]'

ways=('--totals --threads 1' '--threads 2' '--threads 1') targets=(6 7 4)

against_libipt() {
  local commands=("${ways[@]/#/$hodo trace -i $trace/perf.data }") measured way
  [[ -n ${HODO_EARLIER_BIN-} ]] || mapfile -t measured < <(measure "${commands[@]}" "$baseline $trace")
  for way in "${!ways[@]}"; do
    if [[ -n ${HODO_EARLIER_BIN-} ]]; then
      compare "$name: trace ${ways[way]}" 1 "" "${commands[way]}"
    else
      row "$name: trace ${ways[way]}" "${targets[way]}" "${measured[-1]}" "${measured[way]}"
    fi
  done
}

for program in sqlite compiler perl jq xz sort; do
  for timing in '' cyc; do
    trace=$(pt_trace "$program" "$timing")
    name=$program${timing:+, $timing}
    for flags in '--threads 1' '--threads 2' '--totals --threads 7'; do
      # shellcheck disable=SC2086 # The flags are several words.
      ours=$("$hodo" trace -i "$trace/perf.data" --format json $flags)
      same "totals" "$(jq -c "$totals" "$trace/truth.json")" "$(jq -c "$totals" <<<"$ours")"
    done
    same "instruction counts" "$("$baseline" "$trace")" "$(jq .instructions <<<"$ours")"

    against_libipt
    if [[ $name == sqlite ]]; then beside_floor "scanning the packets" "$bin/scan_packets $trace/trace.pt"; fi
    if [[ $name == sqlite || $name == compiler ]]; then
      at_ten_times "$hodo trace -i $(pt_trace "$program" 10)/perf.data --threads 1"
    fi
  done
done

# Ten times the trace, into a pipe that is not read for a while. The peak includes the mapped file's pages.
trace=$(pt_trace compiler 10)
long=("$hodo" trace --raw "$trace/trace.pt" --maps "$trace/maps.txt")
bytes=$(/usr/bin/time -f %M -o "$scratch/peak" "${long[@]}" --addresses | { sleep 3 && wc -c; })
same "address counts" "$((8 * $(jq .instructions "$trace/truth.json")))" "$bytes"
figure "trace --addresses at ten times, slow pipe" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
