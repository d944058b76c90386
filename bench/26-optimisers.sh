#!/usr/bin/env bash
# llvm-profgen and perf2bolt, with perf and with a link named perf that leads to hodo. perf makes the recording's branch
# stacks from a trace.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
llvm=/usr/lib/llvm-19/bin
folder=$data/branch-stacks

if [[ ! -e $folder/branches.data ]]; then
  mkdir -p "$folder/root"
  clang++-19 -std=c++20 -O2 -g -no-pie -fdebug-info-for-profiling -Wl,--emit-relocs "$root/bench/word_counts.cpp" -o "$folder/program"
  "$root/tools/make-pt-trace/make-pt-trace" "$folder/trace" -- "$folder/program" >/dev/null
  cut -d ' ' -f 4- "$folder/trace/maps.txt" | xargs -d '\n' cp --parents -t "$folder/root"
  # Debug files would mislead perf 6.12's decoder.
  HOME=$scratch "$perf" inject --itrace=i500il32 --strip -i "$folder/trace/perf.data" -o "$folder/branches.data"
fi

cd "$scratch"
mkdir theirs ours
ln -s "$perf" theirs/perf
ln -s "$hodo" ours/perf

# contest NAME COMMAND SCRIPT_FLAGS: the command writes the file `profile`, and spends its wait for perf on those flags.
contest() {
  local side
  for side in theirs ours; do
    bash -c "PATH=$scratch/$side:\$PATH $2" >log 2>&1 || { cat log >&2 && exit 1; }
    [[ $(wc -l <profile) -gt 50 ]]
    mv profile "$side/profile"
  done
  same "profiles of $1" "$(sort theirs/profile | cksum)" "$(sort ours/profile | cksum)"
  compare "$1, end to end" 1 "env PATH=$scratch/theirs:$PATH $2" "env PATH=$scratch/ours:$PATH $2"
  compare "  its perf script" 10 "theirs/perf script $3 -i $folder/branches.data" "ours/perf script $3 -i $folder/branches.data"
}

contest llvm-profgen "$llvm/llvm-profgen --binary=$folder/program --perfdata=$folder/branches.data --format=text --output=profile" \
  "--show-mmap-events -F ip,brstack"
contest perf2bolt "$llvm/perf2bolt -p $folder/branches.data -o profile $folder/program" "-F pid,ip,brstack"
