#!/usr/bin/env bash
# One pair of region markers, beside PAPI, Tracy and plain read(). The two sides take turns in one process.
# scripts/test-emulated counts the instructions of a pair that reads hardware counters.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

cd "$scratch"
# PAPI counts nothing on a CPU that is newer than its libpfm4, so there it gets a later one.
if [[ $(papi_component_avail) == *"no default PMU"* ]]; then export LD_PRELOAD=$root/build/papi/lib/libpfm.so.4; fi

"$bin/marker_cost" papi >figures
read -r _ peer ours < <(grep ^faults figures)
same "page faults in a region" "$peer" "$ours"
read -r _ peer ours < <(grep ^software figures)
ratio "region, 3 software events, vs two PAPI_read" 20 "$peer" "$ours" ns
beside_earlier "  beside the earlier build" "$bin/marker_cost" papi
read -r _ floor ours < <("$bin/marker_cost" bare)
figure "  its floor, the bare reads" "$floor ns; hodo takes $(awk "BEGIN {printf \"%.1f\", $ours / $floor}") times that"

PAPI_EVENTS=perf::TASK-CLOCK,perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES "$bin/marker_cost" papi-hl >figures
read -r _ peer ours <figures
ratio "region, 3 software events, vs PAPI high-level" 20 "$peer" "$ours" ns

for more in '' perf::TASK-CLOCK 'perf::TASK-CLOCK perf::MINOR-FAULTS'; do
  read -ra events <<<"perf::PAGE-FAULTS $more"
  "$bin/marker_cost" papi-read "$bin/../lib/hodo/libpapi.so" "${events[@]}" >figures
  read -r _ peer ours < <(grep ^faults figures)
  same "page faults in an event set" "$peer" "$ours"
  read -r _ peer ours <figures
  ratio "PAPI_read, software events: ${#events[@]}" 20 "$peer" "$ours" ns
done

# Tracy would announce itself on the network.
read -r _ peer ours < <(unshare --map-root-user --net "$bin/zone_cost" tracy)
ratio "region, time only, vs a zone of Tracy" 1 "$peer" "$ours" ns

"$bin/marker_cost" read >reads
read -r _ peer ours <reads
ratio "region, 2 breakpoints, vs two group reads" 0.91 "$peer" "$ours" ns "within 10%"
beside_earlier "  beside the earlier build" "$bin/marker_cost" read

# instructions MODE: what a million more passes of the loop add.
instructions() {
  for pairs in 1000000 2000000; do
    valgrind --tool=lackey "$bin/marker_cost" "$1" "$pairs" 2>&1 | awk '/guest instrs:/ { gsub(",", ""); print $NF }'
  done | awk 'NR == 1 { first = $1 } END { printf "%.0f", ($1 - first) / 1e6 }'
}
ratio "region, not being measured, vs the limit" 1 10 $(($(instructions unmeasured) - $(instructions unmarked))) ins
