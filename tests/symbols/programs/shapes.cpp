#include "shapes.hpp"

namespace shapes {

#ifdef WITH_DEAD_CODE
// Once dropped, it is at address zero, and long enough to reach over the code that is kept.
unsigned never_called(const volatile unsigned* values) {
  asm volatile(".skip 65536" ::: "memory");
  return Mixer<2>::mix(values, 1);
}
#endif

unsigned area(const volatile unsigned* values, unsigned count) {
  return repeat(count, [values](unsigned i) { return Mixer<6>::mix(values, i) + shared<4>(values); });
}

}  // namespace shapes
