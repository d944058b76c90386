#!/usr/bin/env bash
# hodo script beside perf script.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
rec=$(recordings 1)

leaves() { "$1" script -i "$2" --no-inline -G -F tid,time,period,ip 2>/dev/null | cksum; }

for name in fp sparse dwarf; do
  same "the samples of $name.data" "$(leaves "$perf" "$rec/$name.data")" "$(leaves "$hodo" "$rec/$name.data")"
done
for contest in fp:8 dwarf:10; do
  file=${contest%:*}.data
  compare "script, $file" "${contest#*:}" "$perf script -i $rec/$file" "$hodo script -i $rec/$file"
  beside_floor "reading the file" "cat $rec/$file"
  figure "  its text" "$(($("$hodo" script -i "$rec/$file" 2>/dev/null | wc -c) / 1000000)) MB"
  at_ten_times "$hodo script -i $(recordings 10)/$file"
done

# With fewer samples, more of the time goes to loading names.
compare "script, sparse.data" 12 "$perf script -i $rec/sparse.data" "$hodo script -i $rec/sparse.data"
compare "  with no inlined frames, as perf prints it" 12 "$perf script -i $rec/sparse.data" "$hodo script --no-inline -i $rec/sparse.data"

bytes_a_sample() {
  "$hodo" record -q -e cpu-clock -c 250000 -o "$scratch/stacks.data" "$@" -- "$rec/workload/run" g++ 1000 2>/dev/null
  echo $(($(stat -c %s "$scratch/stacks.data") / $("$hodo" check -i "$scratch/stacks.data" --format json 2>/dev/null | jq .samples)))
}
ratio "bytes a sample, --unwind beside --call-graph dwarf" 20 "$(bytes_a_sample --call-graph dwarf)" "$(bytes_a_sample --unwind)" B
