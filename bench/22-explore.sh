#!/usr/bin/env bash
# hodo query beside hodo report, the Firefox export beside samply, and how soon the terminal's browser answers.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

small=$(recordings 1)
large=$(recordings 10)
samply=$root/build/samply/bin/samply

sql='SELECT symbol, sum(period) AS p FROM samples GROUP BY symbol ORDER BY p DESC'
for file in "$small"/{flat,fp,dwarf}.data "$large"/{flat,fp}.data; do
  report="$hodo report -i $file --sort symbol --no-children -g none --format json"
  query="$hodo query -i $file --format json '$sql'"
  same "functions of $file" "$($report 2>/dev/null | jq -c '[.events[0].rows[] | [.symbol, .period]] | sort')" \
    "$(bash -c "$query" 2>/dev/null | jq -c '[.rows[] | [.symbol, .p]] | sort')"
  compare "GROUP BY beside our report, ${file#"$data"/}" 0.33 "$report" "$query"
  compare "  with count(*)" 0.33 "$report" "${query/AS p/AS p, count(*)}"
done

for file in fp dwarf; do
  theirs="$samply import --save-only -o $scratch/samply.json $small/$file.data"
  ours="$hodo export --to firefox -o $scratch/hodo.json -i $small/$file.data"
  compare "Firefox profile beside samply, $file.data" 2 "$theirs" "$ours"
  same "samples of $file.data" "$(jq '[.threads[].samples.length] | add' "$scratch/samply.json")" \
    "$(jq '[.threads[].samples.length] | add' "$scratch/hodo.json")"
  at_ten_times "${ours/$small/$large}"
done

terminal() { tmux -f /dev/null -S "$scratch/socket" "$@"; }
trap 'terminal kill-server; rm -rf "$scratch"' EXIT
terminal new-session -d -x 160 -y 50 "$hodo report --tui -i $large/fp.data"
until terminal capture-pane -p | grep -q quit; do sleep 0.1; done
for key in Down End Home Enter Down Right q '>' q a q / m Enter Left t t d d c '>' q Enter q c s s s; do
  before=$(terminal capture-pane -ep)
  start=${EPOCHREALTIME/./}
  terminal send-keys "$key"
  while [[ $(terminal capture-pane -ep) == "$before" ]]; do
    ((${EPOCHREALTIME/./} - start < 5000000)) || { echo "bench: the key $key changed nothing" >&2 && exit 1; }
  done
  echo "$(((${EPOCHREALTIME/./} - start) / 1000)) ms, for $key"
  sleep 0.1
done >"$scratch/keys"
figure "the slowest of $(wc -l <"$scratch/keys") keys, fp.data at scale 10" "$(sort -n "$scratch/keys" | tail -n 1) (limit 100)"
