# shellcheck shell=bash
# What every benchmark script uses. Source it after `set -euo pipefail`.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin=${HODO_BIN:-$root/build/release/bin}
data=${HODO_BENCH_DATA:-$root/build/bench-data}
perf=$("$root/tools/peer-perf" 2>/dev/null)
export root bin data perf hodo=$bin/hodo
mkdir -p "$data"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HODO_CACHE_DIR=$scratch/cache

# recordings SCALE: prints the folder of tools/make-recordings' files at that scale, making them first if need be.
recordings() {
  local folder=$data/rec$1
  if [[ ! -e $folder/done || ($1 == 1 && ! -e $folder/sparse.data) ]]; then
    PERF=$perf "$root/tools/make-recordings" "$folder" "$1" >&2
    touch "$folder/done"
  fi
  echo "$folder"
}

# measure COMMAND...: prints a line for each, with its median wall time in seconds and its peak resident memory in MB.
# They run in turns, so that all meet the same noise, and their output is discarded. There are three turns, or more
# within five seconds; a command that takes over ten seconds has one.
#
# A host's speed can change by half from one second to the next. So where a pair of short commands has a $target for its
# ratio, the turns go on for up to 40 seconds until they show on which side of that it lies, and the times are those of
# the turn with the median ratio.
measure() {
  local commands=("$@") seconds=() kilobytes=() index turn start=$SECONDS in_pairs=${target-}
  for index in "${!commands[@]}"; do
    rm -rf "$HODO_CACHE_DIR" "$scratch/turns$index"
    /usr/bin/time -f '%e %M' -o "$scratch/time" bash -c "exec ${commands[index]}" >/dev/null 2>"$scratch/errors" ||
      { cat "$scratch/errors" >&2 && return 1; }
    read -r "seconds[index]" "kilobytes[index]" <"$scratch/time"
    # The first run warms the page cache, and its time is kept only where that cannot matter.
    awk '$1 >= 2 {print $1}' "$scratch/time" >"$scratch/times$index"
    ((${seconds[index]%.*} < 2)) || in_pairs=
  done
  for ((turn = 0; turn < 3 || SECONDS < start + 40; ++turn)); do
    ((turn < 3 || SECONDS < start + 5)) || { [[ -n $in_pairs ]] && is_undecided; } || break
    for index in "${!commands[@]}"; do
      ((${seconds[index]%.*} < 2 || (${seconds[index]%.*} < 10 && turn > 0))) || continue
      hyperfine -N --runs "$(awk '{print 1 + int(0.2 / ($1 + 0.005))}' <<<"${seconds[index]}")" \
        --prepare "rm -rf $HODO_CACHE_DIR" --export-json "$scratch/runs.json" "${commands[index]}" >/dev/null 2>&1
      jq '.results[0].times[]' "$scratch/runs.json" >>"$scratch/times$index"
      jq '.results[0].median' "$scratch/runs.json" >>"$scratch/turns$index"
    done
  done
  if [[ -n $in_pairs ]]; then
    paste "$scratch"/turns[01] | awk '{print $1 / $2, $1, $2}' | sort -g | sed -n "$(((turn + 1) / 2))p" >"$scratch/middle"
    for index in 0 1; do cut -d ' ' -f $((index + 2)) "$scratch/middle" >"$scratch/times$index"; done
  fi
  for index in "${!commands[@]}"; do echo "$(median "$scratch/times$index") $((kilobytes[index] / 1024))"; done
}

# is_undecided: whether the turns so far fail a sign test against $target. One that is twice as far counts double.
is_undecided() {
  paste "$scratch"/turns[01] | awk -v target="$target" '
    {ratio = $1 / $2 / target; lead += (ratio > 1) + (ratio > 2) - (ratio < 1) - (ratio < 0.5)}
    END {exit lead * lead > 6 * NR}'
}

# median FILE [COLUMN]
median() { cut -d ' ' -f "${2:-1}" "$1" | sort -g | awk '{values[NR] = $1} END {print values[int((NR + 1) / 2)]}'; }

# ratio WORK TARGET PEER_VALUE OUR_VALUE UNIT [NOTE]: prints one row. Less is better; TARGET is the least ratio wanted.
ratio() {
  awk -v work="$1" -v target="$2" -v peer="$3" -v ours="$4" -v unit="$5" -v note="${6-}" 'BEGIN {
    ratio = peer / ours
    printf "%-52s peer %9.4g %-3s hodo %9.4g %-3s %7.2fx  target %4sx %-6s %s\n",
      work, peer, unit, ours, unit, ratio, target, (ratio >= target ? "met" : "MISSED"), note
  }'
}

# interval PEERS_FILE OUR_FILE: the 95% interval of the turns' median ratio, and "narrow" if it is under 2% wide.
interval() {
  paste "$1" "$2" | awk '{print $1 / $2}' | sort -g | awk '{ratios[NR] = $1} END {
    low = ratios[int((NR + 1) / 2 - 0.98 * sqrt(NR))]
    high = ratios[NR + 1 - int((NR + 1) / 2 - 0.98 * sqrt(NR))]
    printf "%.3f %.3f %s\n", low, high, (high / low < 1.02 ? "narrow" : "wide")
  }'
}

# paired WORK TARGET PEERS_FILE OUR_FILE [NOTE]: for nanoseconds that were taken in turns, where both tools leave the same
# work to the kernel. It gives the 95% interval of the turns' median ratio too, which tells a tie from a loss.
paired() {
  local low high
  read -r low high _ < <(interval "$3" "$4")
  ratio "$1" "$2" "$(median "$3")" "$(median "$4")" ns "turn by turn $low to $high${5:+; $5}"
}

# beside_earlier WORK PROGRAM ARGUMENT...: with HODO_EARLIER_BIN, has a program of ours take turns with that build's for
# ten seconds, or up to forty until the interval is narrow. It must print nanoseconds at the end of its first line.
beside_earlier() {
  [[ -n ${HODO_EARLIER_BIN-} ]] || return 0
  local programs=("${2/#$bin/$HODO_EARLIER_BIN}" "$2") turn side start=$SECONDS
  rm -f "$scratch"/side[01]
  for ((turn = 0; turn < 11 || SECONDS < start + 40; ++turn)); do
    ((turn < 11 || SECONDS < start + 10)) || [[ $(interval "$scratch"/side[01]) == *wide ]] || break
    for side in $((turn % 2)) $((1 - turn % 2)); do
      "${programs[side]}" "${@:3}" 2>/dev/null | awk 'NR == 1 {print $NF}' >>"$scratch/side$side"
    done
  done
  paired "$1" 1 "$scratch"/side[01]
}

# row WORK TARGET PEERS_MEASURE OUR_MEASURE
row() {
  compared=$4
  ratio "$1" "$2" "${3% *}" "${4% *}" s "${3#* } MB against ${4#* } MB"
}

# compare WORK TARGET PEER_COMMAND OUR_COMMAND [MEMORY_TARGET]: times both and prints the row. The commands use no shell
# syntax. With HODO_EARLIER_BIN, that build's command is the peer.
compare() {
  [[ -z ${HODO_EARLIER_BIN-} ]] || set -- "$1" 1 "${4//$bin/$HODO_EARLIER_BIN}" "$4"
  local both
  both=$(target=$2 measure "$3" "$4")
  local theirs=${both%$'\n'*}
  row "$1" "$2" "$theirs" "${both#*$'\n'}"
  if (($# > 4)); then ratio "  its memory" "$5" "${theirs#* }" "${compared#* }" MB; fi
}

# beside_floor WHAT COMMAND: how far our side of the last comparison is from the least that any tool must do.
beside_floor() {
  [[ -z ${HODO_EARLIER_BIN-} ]] || return 0
  local floor
  floor=$(measure "$2")
  figure "  its floor, $1" "$(awk -v floor="${floor% *}" -v ours="${compared% *}" \
    'BEGIN {printf "%.4g s; hodo takes %.1f times that", floor, ours / floor}')"
}

# at_ten_times COMMAND: our side of the last comparison again, on ten times the input.
at_ten_times() {
  local large
  [[ -z ${HODO_EARLIER_BIN-} ]] || { compare "  at ten times the size" 1 "" "$1" && return; }
  large=$(measure "$1")
  figure "  at ten times the size" "$(awk -v small="${compared% *}" -v large="${large% *}" -v memory="${large#* }" \
    'BEGIN {printf "%.3g s (%.1f times), %d MB", large, large / small, memory}')"
}

# pt_trace PROGRAM [cyc | 10]: prints the folder of that program's Intel PT trace, making it first if need be. It is
# cycle-accurate with "cyc", and the same run ten times over with "10".
pt_trace() {
  local folder=$data/pt-$1${2:+-$2} flags=() command
  case ${2-} in
    cyc) flags=(--cyc) ;;
    10) flags=(--repeat 10) ;;
  esac
  case $1 in
    sqlite) command=(sqlite3 :memory: ".read $root/tools/pt-benchmark.sql") ;;
    compiler) command=("$(gcc -print-prog-name=cc1plus)" -quiet -O2 "$root/tools/pt-benchmark.cpp" -o /dev/null) ;;
    perl) command=(/usr/bin/perl "$root/tools/pt-benchmark.pl") ;;
    xz) command=(xz --threads=1 -4 --stdout "$scratch/words") ;;
    jq) command=(jq -Rn '[inputs | split(" ")] | .[:6000] | group_by(.[0]) | map(map(.[1]) | sort | join(","))' "$scratch/words") ;;
    sort) command=(sort --parallel=1 -k '2,2' -k '1,1n' "$scratch/words") ;;
  esac
  if [[ ! -e $folder/truth.json ]]; then
    awk 'BEGIN {for (i = 1; i <= 40000; i++) printf "%d %x\n", i * 7919 % 10007, i * i % 65521}' >"$scratch/words"
    LC_ALL=C.UTF-8 "$root/tools/make-pt-trace/make-pt-trace" "${flags[@]}" "$folder" -- "${command[@]}" >/dev/null
  fi
  echo "$folder"
}

# figure WORK TEXT: prints a row for a measurement that has no peer.
figure() { printf '%-52s %s\n' "$1" "$2"; }

# same WHAT PEER_RESULT OUR_RESULT: stops the benchmark unless both did the same work.
same() {
  [[ -n $2 && $2 == "$3" ]] && return
  printf 'bench: %s differ\n  peer: %s\n  hodo: %s\n' "$1" "$2" "$3" >&2
  exit 1
}
