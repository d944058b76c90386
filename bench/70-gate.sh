#!/usr/bin/env bash
# How often `hodo diff --fail-above 5` fires on identical runs, and how often it catches a function that does 20% more.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

pairs=40
regressions=12

# record NAME ROUNDS EXTRA_PERCENT
record() { "$hodo" record -o "$scratch/$1.data" -- "$bin/gate_workload" "$2" "$3" 2>/dev/null; }

# failures FILE...: the names of the rows that fail the gate.
failures() {
  local status=0
  (cd "$scratch" && "$hodo" diff --fail-above 5 --format json "$@" >diff.json 2>/dev/null) || status=$?
  ((status == 0 || status == 3)) || exit "$status"
  jq -r '.totals[], .rows[] | select(.fails_gate) | .name' "$scratch/diff.json"
}

# tally WHAT PATTERN: runs each line of standard input as a comparison, and counts those with a failing row like PATTERN.
tally() {
  local fired=0 all=0 files names
  while read -ra files; do
    names=$(failures "${files[@]}")
    if [[ -n $names ]] && grep -q "$2" <<<"$names"; then fired=$((fired + 1)); fi
    all=$((all + 1))
  done
  figure "$1" "$fired of $all"
}

# comparisons SIDE COUNT RUNS: splits COUNT recordings into comparisons with RUNS a side, one a line.
comparisons() {
  local first
  for ((first = 0; first + $3 <= $2; first += $3)); do
    { seq -f 'old%g.data' "$first" $((first + $3 - 1)) && echo vs && seq -f "$1%g.data" "$first" $((first + $3 - 1)); } | xargs
  done
}

for rounds in 1 100; do
  for ((run = 0; run < pairs; ++run)); do
    record "old$run" "$rounds" 0
    record "new$run" "$rounds" 0
    if ((run < regressions)); then record "more$run" "$rounds" 20; fi
  done
  for runs in 1 3; do
    comparisons new "$pairs" "$runs" | tally "Gate fires on identical runs: rounds $rounds, $runs a side" .
    comparisons more "$regressions" "$runs" | tally "Gate catches 20% more work: rounds $rounds, $runs a side" checksum
  done
done
