#!/usr/bin/env bash
# hodo script beside perf script.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
rec=$(recordings 1)

leaves() { "$1" script -i "$2" --no-inline -G -F tid,time,period,ip 2>/dev/null | cksum; }

for name in fp dwarf; do
  same "the samples of $name.data" "$(leaves "$perf" "$rec/$name.data")" "$(leaves "$hodo" "$rec/$name.data")"
done
compare "script, fp.data" 8 "$perf script -i $rec/fp.data" "$hodo script -i $rec/fp.data"
compare "script, dwarf.data" 10 "$perf script -i $rec/dwarf.data" "$hodo script -i $rec/dwarf.data"

large=$(measure "$hodo script -i $(recordings 10)/fp.data")
figure "script, fp.data at scale 10" "$(printf '%.2f s, %s MB' "${large% *}" "${large#* }")"

bytes_a_sample() {
  "$hodo" record -q -e cpu-clock -c 250000 -o "$scratch/stacks.data" "$@" -- "$rec/workload/run" g++ 1000 2>/dev/null
  echo $(($(stat -c %s "$scratch/stacks.data") / $("$hodo" check -i "$scratch/stacks.data" --format json 2>/dev/null | jq .samples)))
}
ratio "bytes a sample, --unwind beside --call-graph dwarf" 20 "$(bytes_a_sample --call-graph dwarf)" "$(bytes_a_sample --unwind)" B
