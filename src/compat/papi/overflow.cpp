// PAPI_overflow and PAPI_profil: what is done with a set's samples.
#include <algorithm>
#include <limits>

#include "compat/papi/event_set.hpp"
#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

/// A scale of this much gives each byte of code a bucket.
constexpr std::uint64_t unit_scale = 1 << 17;

template <class Bucket>
void count_in(std::span<const PAPI_sprofil_t> ranges, std::uint64_t address) {
  const auto bump = [](const PAPI_sprofil_t& range, std::uint64_t index) {
    if (index >= range.pr_size / sizeof(Bucket)) return false;
    Bucket& bucket = static_cast<Bucket*>(range.pr_base)[index];
    if (bucket != std::numeric_limits<Bucket>::max()) ++bucket;
    return true;
  };
  // As for sprofil(3), a range at 0 with a scale of 2 takes what no other does.
  const auto takes_the_rest = [](const PAPI_sprofil_t& range) {
    return range.pr_off == nullptr && range.pr_scale == 2;
  };
  for (const PAPI_sprofil_t& range : ranges) {
    const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(range.pr_off);
    if (!takes_the_rest(range) && offset < UINT64_MAX / unit_scale && bump(range, offset * range.pr_scale / unit_scale))
      return;
  }
  if (const auto rest = std::ranges::find_if(ranges, takes_the_rest); rest != ranges.end()) bump(*rest, 0);
}

}  // namespace
}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_overflow(int set, int code, int threshold, int /*flags*/, PAPI_overflow_handler_t handler) {
  return guarded([&] {
    require(threshold == 0 || handler != nullptr);
    set_of(set).watch(code, {threshold, [=](std::uint64_t address, long long which, void* context) {
                               handler(set, reinterpret_cast<void*>(address), which, context);
                             }});
  });
}

int PAPI_get_overflow_event_index(int set, long long which, int* indices, int* count) {
  return guarded([&] {
    const int room = *given(count);
    require(room > 0 && indices != nullptr && which != 0);
    *count = 0;
    for (int index = 0; index < std::min(static_cast<int>(set_of(set).size()), 63) && *count < room; ++index) {
      if ((which >> index & 1) != 0) indices[(*count)++] = index;
    }
  });
}

int PAPI_sprofil(PAPI_sprofil_t* ranges, int count, int set, int code, int threshold, int flags) {
  return guarded([&] {
    require((flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR)) == 0, PAPI_ENOSUPP);
    if (threshold == 0) return set_of(set).watch(code, {});
    require(count > 0);
    std::vector<PAPI_sprofil_t> copies{given(ranges), ranges + count};
    for (const PAPI_sprofil_t& range : copies)
      require(range.pr_base != nullptr && range.pr_scale >= 2 && range.pr_scale <= unit_scale);
    const auto count_one = (flags & PAPI_PROFIL_BUCKET_64) != 0   ? count_in<std::uint64_t>
                           : (flags & PAPI_PROFIL_BUCKET_32) != 0 ? count_in<std::uint32_t>
                                                                  : count_in<std::uint16_t>;
    set_of(set).watch(code,
                      {threshold, [=](std::uint64_t address, long long, void*) { count_one(copies, address); }, true});
  });
}

int PAPI_profil(void* buckets, unsigned bytes, vptr_t start, unsigned scale, int set, int code, int threshold,
                int flags) {
  PAPI_sprofil_t range{buckets, bytes, start, scale};
  return PAPI_sprofil(&range, 1, set, code, threshold, flags);
}
