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

# measure COMMAND: prints its median wall time in seconds and its peak resident memory in MB. Output is discarded.
# The first run gives the memory, and also the time if it takes over three seconds. `max_runs` limits the rest.
measure() {
  local seconds kilobytes
  rm -rf "$HODO_CACHE_DIR"
  /usr/bin/time -f '%e %M' -o "$scratch/time" bash -c "exec $1" >/dev/null 2>"$scratch/errors" ||
    { cat "$scratch/errors" >&2 && return 1; }
  read -r seconds kilobytes <"$scratch/time"
  if ((${seconds%.*} < 3)); then
    hyperfine -N --min-runs 3 --max-runs "${max_runs:-200}" --prepare "rm -rf $HODO_CACHE_DIR" \
      --export-json "$scratch/runs.json" "$1" >/dev/null 2>&1
    seconds=$(jq '.results[0].median' "$scratch/runs.json")
  fi
  echo "$seconds $((kilobytes / 1024))"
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

# compare WORK TARGET PEER_COMMAND OUR_COMMAND [MEMORY_TARGET]: times both and prints the row. The commands use no shell
# syntax.
compare() {
  local theirs
  [[ -z ${HODO_EARLIER_BIN-} ]] || { beside_earlier_build "$1" "$4" && return; }
  theirs=$(measure "$3")
  compared=$(measure "$4")
  ratio "$1" "$2" "${theirs% *}" "${compared% *}" s "${theirs#* } MB against ${compared#* } MB"
  if (($# > 4)); then ratio "  its memory" "$5" "${theirs#* }" "${compared#* }" MB; fi
}

# beside_earlier_build WORK COMMAND: runs it and the same command of the build in HODO_EARLIER_BIN in turns, so that
# both meet the same noise, and prints the medians.
beside_earlier_build() {
  local commands=("${2//$bin/$HODO_EARLIER_BIN}" "$2") end=$((SECONDS + 8)) round side start
  rm -f "$scratch"/side?
  for ((round = 0; round < 5 || SECONDS < end; ++round)); do
    for side in 0 1; do
      rm -rf "$HODO_CACHE_DIR"
      start=${EPOCHREALTIME/./}
      /usr/bin/time -f %M -o "$scratch/time" bash -c "exec ${commands[side]}" >/dev/null 2>&1
      echo "$((${EPOCHREALTIME/./} - start))e-6 $(($(<"$scratch/time") / 1024))" >>"$scratch/side$side"
    done
  done
  compared="$(median "$scratch/side1") $(median "$scratch/side1" 2)"
  ratio "$1" 1 "$(median "$scratch/side0")" "${compared% *}" s "$(median "$scratch/side0" 2) MB against ${compared#* } MB"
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
  [[ -z ${HODO_EARLIER_BIN-} ]] || { beside_earlier_build "  at ten times the size" "$1" && return; }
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
