// A program for the symbol tests: inlining in depth, templates that both units instantiate, cold code and dead code.
// It includes no header, so that it compiles quickly and for any target.
#pragma once

extern "C" int puts(const char* text);

namespace shapes {

template <int Depth>
struct Mixer {
  [[gnu::always_inline]] static unsigned mix(const volatile unsigned* values, unsigned seed) {
    if (__builtin_expect(values[Depth] == 0, 0)) puts("zero");
    return Mixer<Depth - 1>::mix(values, seed * 31 + values[Depth]) ^ values[seed % Depth];
  }
};

template <>
struct Mixer<0> {
  static unsigned mix(const volatile unsigned* values, unsigned seed) { return seed + values[0]; }
};

template <class Step>
[[gnu::noinline]] unsigned repeat(unsigned count, Step step) {
  unsigned total = 0;
  for (unsigned i = 0; i < count; ++i) total += step(i);
  return total;
}

template <int Depth>
[[gnu::noinline]] unsigned shared(const volatile unsigned* values) {
  return Mixer<Depth>::mix(values, values[1]);
}

unsigned area(const volatile unsigned* values, unsigned count);

}  // namespace shapes
