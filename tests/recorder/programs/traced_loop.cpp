// Holds code at a known address, for a made-up trace to run through. The program itself does nothing.

#if defined(__x86_64__)
asm(R"(
  .pushsection .traced, "ax"
  .globl traced_loop
  .type traced_loop, @function
traced_loop:
1:
  nop
  jne 1b
  syscall
  .size traced_loop, . - traced_loop
  .popsection
)");
#endif

int main() { return 0; }
