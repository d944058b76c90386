#!/usr/bin/env bash
# hodo waits beside perf sched timehist, and what recording waits and probes costs beside perf. It needs root.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$scratch"
work=$bin/switching_work

# compare_on_file WORK
compare_on_file() {
  local switches
  switches=$("$perf" script -i sched.data -G -F event 2>/dev/null | grep -c sched_switch)
  same "the switches" "$switches" "$("$hodo" script -i sched.data -e sched:sched_switch -F event 2>/dev/null | grep -c sched_switch)"
  compare "$1, $switches switches" 10 "$perf sched timehist -i sched.data" "$hodo waits -i sched.data"
  rm sched.data*
}

# reading WORK COMMAND...
reading() {
  "$perf" sched record -q -N -g -m 64M -o sched.data -- "${@:2}" >/dev/null 2>&1
  compare_on_file "$1"
  ((scale > 1)) || beside_floor "listing the kernel's symbols" "cat /proc/kallsyms"
  "$hodo" record -q --off-cpu -o sched.data -- "${@:2}" >/dev/null 2>&1
  compare_on_file "  our own recording"
}

for scale in 10 1; do
  reading "waits, two threads" "$work" switch $((50000 * scale))
  reading "waits, 400 processes" "$perf" bench sched messaging -l $((600 * scale))
  reading "waits, a shell's pipelines" bash -c \
    "for _ in {1..$((100 * scale))}; do find /usr/include | sort | xargs -n 400 echo | wc; done"
done

# in_turns NAME=COMMAND...: leaves the workload's own times in NAME.ns.
in_turns() {
  local entry
  rm -f ./*.ns
  for _ in {1..31}; do
    for entry; do bash -c "${entry#*=}" >>"${entry%%=*}.ns" 2>/dev/null; done
    rm -f ./*.data*
  done
}

record="$perf record -q -N -B --no-bpf-event -m 8M"
copies=call-graph=dwarf,stack-size=2048
in_turns "bare=$work switch 5000" "ours=$hodo record --off-cpu $work switch 5000" \
  "theirs=$record --switch-events -e cpu-clock/call-graph=dwarf/ -e sched:sched_switch/$copies/ -e sched:sched_waking/$copies/ $work switch 5000"
paired "a program that switches, recorded" 1 theirs.ns ours.ns "alone $(median bare.ns) ns for 10,000 switches"

trap '"$perf" probe -q --del "hodo_bench:*"; rm -rf "$scratch"' EXIT
"$perf" probe -q -x "$work" --add hodo_bench:in=work --add 'hodo_bench:out=work%return'
for address in $(objdump -d --disassemble=work "$work" | awk -F '[:\t ]+' '/\tret/ {print $2}'); do
  "$perf" probe -q -x "$work" --add "hodo_bench:ret_$address=0x$address"
done
in_turns "ours=$hodo record --probe work $work call 10000" \
  "theirs=$record -e cpu-clock -e hodo_bench:in -e 'hodo_bench:ret_*' $work call 10000" \
  "returning=$record -e cpu-clock -e hodo_bench:in -e 'hodo_bench:out*' $work call 10000"
paired "10,000 probed calls, the same uprobes" 0.83 theirs.ns ours.ns
figure "  with perf's return probe" "$(median returning.ns) ns"
