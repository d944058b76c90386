#!/usr/bin/env bash
# Intel PT through hodo script and hodo report, beside perf, which takes over a minute to print each trace's branches.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# opening TOOL FLAG...: a checksum of the first lines of its script, apart from their spacing.
opening() { { "$1" script "${input[@]}" --ns "${@:2}" 2>/dev/null || true; } | head -n 100000 | tr -s ' ' | cksum; }

# contest TARGET PERF_COMMAND HODO_COMMAND
contest() { compare "$name: $3" "$1" "$perf $2 ${input[*]}" "$hodo $3 ${input[*]}"; }

for name in sqlite 'sqlite cyc' compiler; do
  # shellcheck disable=SC2086 # The name may be two words.
  trace=$(pt_trace $name)
  # Where a library has a separate debug file, perf 6.12 decodes wrong instructions for it. So both tools get a root
  # that holds only the traced files.
  cut -d ' ' -f 4- "$trace/maps.txt" | xargs -d '\n' cp --parents -t "$scratch"
  input=(-i "$trace/perf.data" --symfs "$scratch")

  for letters in b c i1000i; do
    fields=(--itrace="$letters" -F 'tid,time,period,ip,addr,flags')
    same "samples of --itrace=$letters" "$(opening "$perf" "${fields[@]}")" "$(opening "$hodo" "${fields[@]}")"
  done
  same "branch counts" "$(jq '.taken_branches + 2 * .syscalls' "$trace/truth.json")" \
    "$("$hodo" script "${input[@]}" --itrace=b -F ip 2>/dev/null | wc -l)"

  contest 20 "script --itrace=b" "script --itrace=b"
  contest 10 "script --call-trace" "script --call-trace"
  contest 8 "report --stdio --itrace=i1000i" "report --itrace=i1000i"
done
long=$(pt_trace compiler 10)/perf.data
at_ten_times "$hodo report --itrace=i1000i -i $long --symfs $scratch"

# Ten times the trace, into a pipe that is not read for a while. The mapped files are left out of the peak.
"$hodo" script -i "$long" --itrace=b --threads 16 2>/dev/null > >(sleep 3 && cat >/dev/null) &
peak=0
while heap=$(grep -Po 'RssAnon:\s+\K\d+' "/proc/$!/status" 2>/dev/null); do
  ((heap <= peak)) || peak=$heap
  sleep 0.1
done
figure "script at ten times, 16 threads, slow pipe" "peak heap $((peak / 1024)) MB (limit 200)"
