// Holds code at a known address, for a made-up trace to run through. The program itself does nothing.

#include "../../support/traced_loop.hpp"

#if defined(__x86_64__)
HODO_TRACED_LOOP(".traced");
#endif

int main() { return 0; }
