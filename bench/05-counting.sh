#!/usr/bin/env bash
# The cost of `hodo stat` itself, and how `hodo merge` grows with the number of ranks.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

counted_events() { "$1" stat -x, -- true 2>&1 | awk -F, '$1 ~ /^[0-9]/ { print $3 }' | sort | xargs; }
# perf counts more hardware events by default, so only its software events must be among ours.
software_events() { counted_events "$1" | grep -oE 'task-clock|context-switches|cpu-migrations|page-faults' | xargs; }
same "the default events" "$(software_events "$perf")" "$(software_events "$hodo")"
compare "stat -- true" 2 "$perf stat -- true" "$hodo stat -- true"
compare "stat -r 100 -- true" 1 "$perf stat -r 100 -- true" "$hodo stat -r 100 -- true"

"$hodo" stat -M os --format json -o "$scratch/one.json" -- true 2>/dev/null
faults='[.counts[] | select(.event | test("page-faults"))][0].value'
for ranks in 1000 10000; do
  # They are overwritten and never removed: after so many removals, ext4 is slow to create the next benchmarks' files.
  folder=$data/ranks$ranks
  mkdir -p "$folder"
  jq -c --argjson size "$ranks" '. + {rank: range($size), job_size: $size}' "$scratch/one.json" |
    split -l 1 -a 5 -d - "$folder/"
  same "the page faults of $ranks ranks" "$(jq "$faults * $ranks" "$scratch/one.json")" \
    "$("$hodo" merge --format json "$folder" 2>/dev/null | jq "$faults")"
  read -r seconds megabytes < <(measure "$hodo merge $folder")
  figure "merge $ranks ranks" "$(printf '%.3f s, %s MB' "$seconds" "$megabytes")"
done
