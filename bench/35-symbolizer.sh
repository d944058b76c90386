#!/usr/bin/env bash
# Inlined frames and source lines at 10,000 addresses of a large optimised C++ program, beside llvm-symbolizer.
# The program is GoogleTest with its samples, from two compilers and three linkers.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

sources=/usr/src/googletest/googletest
reference=(llvm-symbolizer-19 --no-demangle --output-style=GNU --addresses)

# objects COMPILER: prints the folder of its object files, compiling them first if need be.
objects() {
  local folder=$data/symbolizer/$1
  if [[ ! -e $folder/done ]]; then
    mkdir -p "$folder"
    printf '%s\n' "$sources"/src/gtest{-all,_main}.cc "$sources"/samples/sample{3,6}_unittest.cc |
      (cd "$folder" && xargs -P "$(nproc)" -n 1 "$1" -O2 -g -ffunction-sections -I"$sources" -I"$sources/include" -c)
    touch "$folder/done"
  fi
  echo "$folder"
}

# addresses BINARY: 10,000 of its instructions, the same ones each time.
addresses() {
  objdump -d -j .text --no-show-raw-insn "$1" |
    awk '/^ +[0-9a-f]+:/ && !/\t(nop|cs nop|data16|xchg +%ax,%ax|int3)/ { sub(":", "", $1); print "0x" $1 }' |
    shuf -n 10000 --random-source="$1"
}

# One line for each address. Any alias may name the outermost function, so that name is left out. So is the file of
# code with no debug data, which llvm-symbolizer guesses from the symbol table.
normalise() {
  awk 'function flush() { if (line != "") print line " " (place ~ /^[^\/]*:0$/ ? "??:0" : place) }
    /^0x/ { flush(); line = $0; n = 0; next }
    n++ % 2 == 0 { if (n > 1) line = line " " name " " place; name = $0; next }
    { sub(/ \(discriminator [0-9]+\)/, ""); place = $0 }
    END { flush() }'
}

for compiler in g++ clang++-19; do
  folder=$(objects "$compiler")
  for linker in bfd gold lld; do
    program=$scratch/program
    "$compiler" -fuse-ld="$linker" -Wl,--gc-sections "$folder"/*.o -o "$program"
    addresses "$program" >"$scratch/addresses"
    "${reference[@]}" --obj="$program" <"$scratch/addresses" | normalise >"$scratch/theirs"
    "$bin/symbolize" "$program" <"$scratch/addresses" | normalise >"$scratch/ours"
    same "frames from $compiler and $linker" "10000 0" \
      "$(wc -l <"$scratch/ours") $(diff "$scratch/theirs" "$scratch/ours" | grep -c '^>' || true)"
    figure "Frames agree with llvm-symbolizer: $compiler, $linker" "10,000 of 10,000 addresses"
  done
  compare "Symbolize 10,000 addresses, $compiler" 1 "sh -c '${reference[*]} --obj=$program <$scratch/addresses'" \
    "sh -c '$bin/symbolize $program <$scratch/addresses'"
done
