#!/usr/bin/env bash
# hodo record beside perf record: start-up, slowdown of the workload, and samples lost.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$scratch"

# -N keeps perf from filling ~/.debug, and only saves it time.
compare "record -- true" 20 "$perf record -N -o theirs.data -- true" "$hodo record -o ours.data -- true"

lost_in() { "$hodo" check -i "$1" --format json 2>/dev/null | jq '[.lost_events, .lost_samples] | max'; }

# contend WORK FLAGS...: records the same work with each tool in turn, so that both meet the same noise.
contend() {
  local work=$1 their_loss=0 our_loss=0
  shift
  rm -f ./*.ns
  for _ in {1..11}; do
    "$bin/sampled_work" spin >>bare.ns
    "$perf" record -q -N -B --no-bpf-event -e cpu-clock "$@" -o theirs.data -- "$bin/sampled_work" spin >>theirs.ns
    "$hodo" record -e cpu-clock "$@" -o ours.data -- "$bin/sampled_work" spin >>ours.ns 2>/dev/null
    their_loss=$((their_loss + $(lost_in theirs.data)))
    our_loss=$((our_loss + $(lost_in ours.data)))
    rm -f ./*.data*
  done
  figure "$work" "$(awk -v bare="$(median bare.ns)" -v theirs="$(median theirs.ns)" -v ours="$(median ours.ns)" \
    'BEGIN {printf "slowdown: peer %.1f%%, hodo %.1f%%", 100 * (theirs / bare - 1), 100 * (ours / bare - 1)}'
  ); samples lost: peer $their_loss, hodo $our_loss"
  beside_earlier "  its time beside the earlier build" "$hodo" record -e cpu-clock "$@" -o ours.data -- "$bin/sampled_work" spin
}

contend "record -g, 4 kHz" -g -F 4000
contend "record -g, 25 kHz" -g -F 25000
contend "record --call-graph dwarf, 25 kHz" --call-graph dwarf -F 25000
