#!/usr/bin/env bash
# How often hodo's unwound stacks equal perf's, and how the rest differ.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
rec=$(recordings 1)

# stacks TOOL FILE: a line for each sample. Some perfs print offsets in files, so only an address's place in its page is
# kept. perf ends some stacks in ffffffffffffffff, and hodo keeps a sampled address that no mapping covers; both go.
stacks() {
  "$1" script -i "$2" --no-inline -F period,ip,dso 2>/dev/null |
    awk '/^\t/ && $2 != "([unknown])" { printf "%s ", substr($1, length($1) - 2) } /^$/ { print "" }'
}

agreement() {
  paste <(stacks "$perf" "$1") <(stacks "$hodo" "$1") | awk -F '\t' '
    function holds(ours, theirs,   frames, count, i, at) {
      count = split(theirs, frames, " ")
      for (i = 1; i <= count; ++i) {
        if (!(at = index(ours, frames[i] " "))) return 0
        ours = substr(ours, at + 4)
      }
      return 1
    }
    { ++count[$1 == $2 ? 1 : index($2, $1) == 1 ? 2 : holds($2, $1) ? 3 : 4] }
    END { printf "of %d: %.2f%% equal, %.2f%% go on where perf stops, %.2f%% have frames that perf skips, %.2f%% differ",
          NR, 100 * count[1] / NR, 100 * count[2] / NR, 100 * count[3] / NR, 100 * count[4] / NR }'
}

figure "stacks of dwarf.data" "$(agreement "$rec/dwarf.data")"

# The same programs, each started directly: no process then inherits mappings of its libraries from a parent.
alone() {
  "$perf" record -q -N -e cpu-clock -c 250000 --call-graph dwarf -o "$scratch/alone.data" -- "$@"
  figure "stacks of ${1##*/} alone" "$(agreement "$scratch/alone.data")"
}
alone "$rec/workload/threads" 2 500
alone "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -g -DUNIT=1 "$rec/workload/templates.cpp" -o /dev/null
