#!/usr/bin/env bash
# Intel PT through hodo script and hodo report, beside perf.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# pt_trace FOLDER [FLAG...]: makes the benchmark's trace there if need be.
pt_trace() {
  [[ -e $1/truth.json ]] ||
    "$root/tools/make-pt-trace/make-pt-trace" "${@:2}" "$1" -- sqlite3 :memory: ".read $root/tools/pt-benchmark.sql" >/dev/null
}
trace=$data/ptbench
pt_trace "$trace"

# Where a library has a separate debug file, perf 6.12 decodes wrong instructions for it. So both tools get a root that
# holds only the traced files.
cut -d ' ' -f 4- "$trace/maps.txt" | xargs -d '\n' cp --parents -t "$scratch"
input=(-i "$trace/perf.data" --symfs "$scratch")

# opening TOOL FLAG...: a checksum of the first lines of its script, apart from their spacing.
opening() { { "$1" script "${input[@]}" --ns "${@:2}" 2>/dev/null || true; } | head -n 300000 | tr -s ' ' | cksum; }
for letters in b c i1000i; do
  fields=(--itrace="$letters" -F 'tid,time,period,ip,addr,flags')
  same "samples of --itrace=$letters" "$(opening "$perf" "${fields[@]}")" "$(opening "$hodo" "${fields[@]}")"
done
same "branch counts" "$(jq '.taken_branches + 2 * .syscalls' "$trace/truth.json")" \
  "$("$hodo" script "${input[@]}" --itrace=b -F ip 2>/dev/null | wc -l)"

compare "script --itrace=b" 20 "$perf script ${input[*]} --itrace=b" "$hodo script ${input[*]} --itrace=b"
compare "script --call-trace" 10 "$perf script ${input[*]} --call-trace" "$hodo script ${input[*]} --call-trace"
compare "report --itrace=i1000i" 8 "$perf report --stdio ${input[*]} --itrace=i1000i" \
  "$hodo report ${input[*]} --itrace=i1000i"

# Ten times the trace, into a pipe that is not read for a while. The peak includes the mapped file's pages.
pt_trace "$data/ptbench10" --repeat 10
/usr/bin/time -f %M -o "$scratch/peak" "$hodo" script -i "$data/ptbench10/perf.data" --itrace=c -F ip 2>/dev/null |
  { sleep 3 && cat >/dev/null; }
figure "script at ten times the trace, slow pipe" "peak memory $(($(<"$scratch/peak") / 1024)) MB (limit 200)"
