#include "shapes.hpp"

namespace {

volatile unsigned values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};

[[gnu::cold, gnu::noinline]] void complain() { puts("too many arguments"); }

}  // namespace

int main(int argc, char**) {
  if (argc > 3) complain();
  const auto count = static_cast<unsigned>(argc);
  return static_cast<int>(shapes::area(values, count) + shapes::shared<4>(values) +
                          shapes::Mixer<3>::mix(values, count)) &
         1;
}
