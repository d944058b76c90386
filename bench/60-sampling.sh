#!/usr/bin/env bash
# What one sample costs the measured thread in each mode of programmable sampling, beside perf record with a fixed period.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$scratch"

if [[ -n ${HODO_EARLIER_BIN-} ]] &&
  ! awk '{exit $1 > 1.2 * $2 || $2 > 1.2 * $1}' <<<"$("$bin/sampled_work" spin) $("$HODO_EARLIER_BIN/sampled_work" spin)"; then
  echo "bench: the two builds do unlike work; build both from this bench/sampled_work.cpp" >&2
  exit 1
fi

least() { sort -n "$1" | sed -n 1p; }

# cost MEAN_PERIOD COMMAND...: microseconds for each sample, from the shortest round of three runs. Unsampled runs take
# turns with them, so that both meet the same noise. A clock's samples follow from the time, and faults' from their number.
cost() {
  rm -f ./*.ns
  for _ in 1 2 3; do
    "$bin/sampled_work" "$work" >>bare.ns
    "${@:2}" >>sampled.ns 2>/dev/null
  done
  awk -v period="$1" -v sampled="$(least sampled.ns)" -v bare="$(least bare.ns)" -v work="$work" 'BEGIN {
    samples = (work == "spin" ? sampled : 4000) / period
    printf "%.2f", (sampled - bare) / samples / 1000
  }'
}

# modes WORK EVENT PERIOD MASK: sampled_work uses the same masks.
modes() {
  work=$1
  local event=$2 period=$3 mask=$4 mean theirs mode
  mean=$(awk -v period="$period" -v mask="$mask" 'BEGIN {print period + mask / 2}')
  local run=("$bin/sampled_work" "$work") record=("$hodo" record -o ours.data -e "$event:u" -c "$period")
  theirs=$(cost "$period" "$perf" record -N -B --no-bpf-event -o theirs.data -e "$event:u" -c "$period" -- "${run[@]}")
  ratio "$event: self-sampling, jitter" 0.33 "$theirs" "$(cost "$mean" "${run[@]}" jitter "$period")" us
  beside_earlier "  its time beside the earlier build" "${run[@]}" jitter "$period"
  row() {
    figure "$event: $1" "$(cost "${@:2}") us a sample, against perf's $theirs"
    beside_earlier "  its time beside the earlier build" "${@:3}"
  }
  row "self-sampling, fixed" "$period" "${run[@]}" fixed "$period"
  for mode in callback companions sets hold; do
    row "self-sampling, jitter and $mode" "$mean" "${run[@]}" "$mode" "$period"
  done
  row "record, fixed" "$period" "${record[@]}" -- "${run[@]}"
  row "record --companion" "$period" "${record[@]}" --companion minor-faults -- "${run[@]}"
  row "record --jitter" "$mean" "${record[@]}" --jitter "$mask" -- "${run[@]}"
}

modes spin cpu-clock 100000 4095
modes faults page-faults 2 1
