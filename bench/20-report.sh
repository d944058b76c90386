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

# contest WORK TARGET FILE PERF_COMMAND HODO_COMMAND [MEMORY_TARGET]
contest() {
  compare "$1" "$2" "$perf $4 -i $small/$3" "$hodo $5 -i $small/$3" "${@:6}"
  beside_floor "reading the file" "cat $small/$3"
  at_ten_times "$hodo $5 -i $large/$3"
}

for file in flat fp dwarf; do same_top "$small/$file.data" symbol; done

contest "report, flat.data" 5 flat.data "report --stdio" report
beside_floor "listing the kernel's symbols" "cat /proc/kallsyms"
compare "report, flat.data at scale 10" 10 "$perf report --stdio -i $large/flat.data" "$hodo report -i $large/flat.data"
contest "report --sort srcline, flat.data" 10 flat.data "report --stdio --sort srcline" "report --sort srcline"
contest "report with children and trees, fp.data" 25 fp.data "report --stdio" "report --children" 5
contest "report with inlined frames, dwarf.data" 10 dwarf.data "report --stdio" "report --children" 2
contest "flame graph against perf script, fp.data" 10 fp.data script "export --to flamegraph"

browser=(chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
  --user-data-dir="$scratch/browser")
((EUID != 0)) || browser+=(--no-sandbox)
for folder in "$small" "$large"; do
  scale=${folder##*rec}
  "$hodo" export --to html -i "$folder/fp.data" >"$scratch/page.html" 2>/dev/null
  usable=$("${browser[@]}" --dump-dom "file://$scratch/page.html" 2>/dev/null | sed -n 's/.*<body data-usable-ms="\([0-9]*\)".*/\1/p')
  figure "HTML of fp.data at scale $scale" "$(($(stat -c %s "$scratch/page.html") / 1000)) kB (limit 5,000), usable after $usable ms (limit 1,000)"
done
