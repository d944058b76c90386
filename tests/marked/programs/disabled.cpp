// Built with HODO_DISABLE and without libhodo, so it links only if the markers leave nothing behind.
#include <hodo/regions.hpp>

int main(int argc, char**) {
  int evaluated = 0;
  HODO_REGION("plain");
  HODO_REGION("counted", ++evaluated);
  HODO_NAMED_REGION(region, "named");
  region.set_items(static_cast<std::uint64_t>(argc));
  const hodo::RegionPause pause;
  HODO_REGION_BEGIN("pair");
  HODO_REGION_END("pair", ++evaluated);
  return evaluated;
}
