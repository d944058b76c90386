#!/usr/bin/env bash
# hodo report and hodo export beside perf, on tools/make-recordings' files.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

small=$(recordings 1)
large=$(recordings 10)

# same_top FILE KEY: both find the same five heaviest values of KEY, with the same periods, and the same total.
same_top() {
  "$perf" report -i "$1" --stdio --no-children --no-inline -g none -F "period,$2" -t '|' -w 20,2000 >"$scratch/perf" 2>/dev/null
  "$hodo" report -i "$1" --no-children --sort "$2" --format json >"$scratch/hodo" 2>/dev/null
  same "totals of $1" "$(sed -n 's/^# Event count.*: //p' "$scratch/perf")" "$(jq '.events[0].period' "$scratch/hodo")"
  same "top functions of $1" \
    "$(sed -nE 's/^ *([0-9]+) *\| *\[.\] (.*[^ ]) *$/\1 \2/p' "$scratch/perf" | sed -n 1,5p)" \
    "$(jq -r ".events[0].rows[:5][] | \"\(.period) \(.$2)\"" "$scratch/hodo")"
}

# with_memory WORK TIME_TARGET MEMORY_TARGET PEER_COMMAND OUR_COMMAND
with_memory() {
  local theirs ours
  theirs=$(measure "$4")
  ours=$(measure "$5")
  ratio "$1" "$2" "${theirs% *}" "${ours% *}" s
  ratio "$1, memory" "$3" "${theirs#* }" "${ours#* }" MB
}

for file in flat fp dwarf; do same_top "$small/$file.data" symbol; done

compare "report, flat.data" 5 "$perf report --stdio -i $small/flat.data" "$hodo report -i $small/flat.data"
compare "report, flat.data at scale 10" 10 "$perf report --stdio -i $large/flat.data" "$hodo report -i $large/flat.data"
compare "report --sort srcline, flat.data" 10 "$perf report --stdio --sort srcline -i $small/flat.data" \
  "$hodo report --sort srcline -i $small/flat.data"
with_memory "report with children and trees, fp.data" 25 5 "$perf report --stdio -i $small/fp.data" \
  "$hodo report --children -i $small/fp.data"
with_memory "report with inlined frames, dwarf.data" 10 2 "$perf report --stdio -i $small/dwarf.data" \
  "$hodo report --children -i $small/dwarf.data"
compare "flame graph against perf script, fp.data" 10 "$perf script -i $small/fp.data" \
  "$hodo export --to flamegraph -i $small/fp.data"

browser=(chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
  --user-data-dir="$scratch/browser")
((EUID != 0)) || browser+=(--no-sandbox)
for folder in "$small" "$large"; do
  scale=${folder##*rec}
  read -r seconds megabytes < <(measure "$hodo report --children -i $folder/fp.data")
  figure "report, fp.data at scale $scale" "$(printf '%.2f s, %s MB' "$seconds" "$megabytes")"
  "$hodo" export --to html -i "$folder/fp.data" >"$scratch/page.html" 2>/dev/null
  usable=$("${browser[@]}" --dump-dom "file://$scratch/page.html" 2>/dev/null | sed -n 's/.*<body data-usable-ms="\([0-9]*\)".*/\1/p')
  figure "HTML of fp.data at scale $scale" "$(($(stat -c %s "$scratch/page.html") / 1000)) kB (limit 5,000), usable after $usable ms (limit 1,000)"
done
