#pragma once

/// Defines `traced_loop` in that section: the code that made-up traces and branch records run through.
#define HODO_TRACED_LOOP(section)                                      \
  asm(".pushsection " section                                          \
      ", \"ax\"\n .globl traced_loop\n .type traced_loop, @function\n" \
      "traced_loop:\n 1: nop\n jne 1b\n syscall\n .size traced_loop, . - traced_loop\n .popsection")
