// PAPI's regions and rates.
#include <hodo/regions.h>
#include <pthread.h>

#include <algorithm>
#include <array>

#include "compat/papi/event_set.hpp"
#include "compat/papi/status.hpp"

/// Only the library that bears PAPI's name has these, since only there do programs count on getting results unasked.
[[gnu::weak, gnu::visibility("hidden")]] extern const char hodo_unasked_papi_events[];

namespace hodo::papi {
namespace {

int result_of(bool succeeded) { return status(succeeded ? PAPI_OK : PAPI_EINVAL); }

struct Rate {
  EventSet set;
  std::vector<int> codes;
  long long real_ns;
  long long cpu_ns;
};
thread_local std::optional<Rate> rate;

/// The counts and times since the thread's last call, which are 0 if that was for other events.
std::array<long long, 3> take_rate(const std::vector<int>& codes, float* real_s, float* cpu_s) {
  std::array<long long, 3> counts{};
  *given(real_s) = *given(cpu_s) = 0;
  if (!rate || rate->codes != codes) {
    rate.emplace();
    for (const int code : codes) rate->set.add(code);
    rate->set.start();
    rate->codes = codes;
    rate->real_ns = PAPI_get_real_nsec();
    rate->cpu_ns = PAPI_get_virt_nsec();
    return counts;
  }
  rate->set.read(counts.data(), /*resets=*/true);
  const auto seconds_since = [](long long& earlier, long long now) {
    return static_cast<float>(now - std::exchange(earlier, now)) / 1e9F;
  };
  *real_s = seconds_since(rate->real_ns, PAPI_get_real_nsec());
  *cpu_s = seconds_since(rate->cpu_ns, PAPI_get_virt_nsec());
  return counts;
}

float ratio_of(long long count, float divisor) { return divisor != 0 ? static_cast<float>(count) / divisor : 0; }

int rate_among(std::initializer_list<int> allowed, int code, float* real_s, float* cpu_s, long long* count,
               float* millions) {
  return guarded([&] {
    require(std::ranges::count(allowed, code) != 0, PAPI_ENOEVNT);
    *given(count) = take_rate({code}, real_s, cpu_s)[0];
    *given(millions) = ratio_of(*count, *cpu_s * 1e6F);
  });
}

}  // namespace
}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_hl_region_begin(const char* region) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] {
    const char* unasked = hodo_unasked_papi_events;
    hodo_compat_obey_papi_events(unasked != nullptr ? unasked : "");
  });
  if (region != nullptr) hodo_region_begin(region);
  return result_of(region != nullptr);
}

int PAPI_hl_read(const char* region) { return result_of(region != nullptr && hodo_compat_checkpoint(region) == 0); }

int PAPI_hl_region_end(const char* region) {
  return result_of(region != nullptr && hodo_region_end(region, HODO_NO_ITEMS) == 0);
}

int PAPI_hl_stop() {
  hodo_compat_release_counters();
  return PAPI_OK;
}

int PAPI_ipc(float* real_s, float* cpu_s, long long* instructions, float* ipc) {
  return guarded([&] {
    const auto counts = take_rate({PAPI_TOT_INS, PAPI_TOT_CYC}, real_s, cpu_s);
    *given(instructions) = counts[0];
    *given(ipc) = ratio_of(counts[0], static_cast<float>(counts[1]));
  });
}

int PAPI_epc(int code, float* real_s, float* cpu_s, long long* reference, long long* cycles, long long* events,
             float* epc) {
  return guarded([&] {
    static const bool has_reference = is_countable(PAPI_REF_CYC);
    std::vector codes{code != 0 ? code : PAPI_TOT_INS, PAPI_TOT_CYC};
    if (has_reference) codes.push_back(PAPI_REF_CYC);
    const auto counts = take_rate(codes, real_s, cpu_s);
    *given(events) = counts[0];
    *given(cycles) = counts[1];
    *given(reference) = counts[2];
    *given(epc) = ratio_of(counts[0], static_cast<float>(counts[1]));
  });
}

int PAPI_flips_rate(int code, float* real_s, float* cpu_s, long long* instructions, float* millions_a_second) {
  return rate_among({PAPI_FP_INS, PAPI_VEC_SP, PAPI_VEC_DP}, code, real_s, cpu_s, instructions, millions_a_second);
}

int PAPI_flops_rate(int code, float* real_s, float* cpu_s, long long* operations, float* millions_a_second) {
  return rate_among({PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS}, code, real_s, cpu_s, operations, millions_a_second);
}

int PAPI_rate_stop() {
  const bool was_running = rate.has_value();
  rate.reset();
  return status(was_running ? PAPI_OK : PAPI_ENOEVNT);
}
