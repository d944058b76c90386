#include <hodo/counters.hpp>
#include <hodo/regions.hpp>
#include <hodo/sampler.hpp>

int main() {
  HODO_REGION("consumer", 3);
  return 0;
}
