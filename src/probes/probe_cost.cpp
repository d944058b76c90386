#include "probes/probe_cost.hpp"

#include <algorithm>

#if defined(__x86_64__)
#define HODO_EMULATED "push %rax; pop %rax; "
#else
#define HODO_EMULATED "nop; "
#endif
#define HODO_TRIAL(name, code)                                                                                     \
  asm(".pushsection .text; .balign 16; .globl " #name "; .hidden " #name "; " #name ": " code "ret; .popsection"); \
  extern "C" [[gnu::visibility("hidden")]] void name()
HODO_TRIAL(hodo_emulated_trial, HODO_EMULATED);
HODO_TRIAL(hodo_stepped_trial, "");
HODO_TRIAL(hodo_nop_trial, "nop; ");

namespace hodo::probes {

Handling handling_of(const Site& site) {
  const auto [first, second] = Cursor{site.image->binary->bytes_at(site.offset)}.read<std::array<std::uint8_t, 2>>();
  const bool is_push = (first == 0x41 ? second : first) >> 3 == 0x50 >> 3;
  const bool is_branch =
      first == 0xe8 || first == 0xe9 || first == 0xeb || first >> 4 == 7 || (first == 0x0f && second >> 4 == 8);
  return is_push || is_branch ? Handling::emulated : first == 0x90 ? Handling::nop : Handling::stepped;
}

Trial trial_for(Handling handling) {
  return std::array{hodo_emulated_trial, hodo_stepped_trial, hodo_nop_trial}[raw(handling)];
}

Site site_of(Trial trial, const Image& own) {
  const auto address = reinterpret_cast<std::uint64_t>(trial);
  for (const ProcessMapping& mapping : mappings_of(Pid{::getpid()})) {
    if (address >= mapping.start && address < mapping.end)
      return {&own, FileOffset{address - mapping.start + mapping.offset}};
  }
  throw Error{"cannot measure what a probe costs", "/proc does not show this process",
              "mount /proc in this PID namespace"};
}

double nanoseconds_a_call(Trial trial) {
  std::array<std::uint64_t, 101> times{};
  for (std::uint64_t& time : times) {
    const std::uint64_t start = monotonic_ns();
    trial();
    time = monotonic_ns() - start;
  }
  std::ranges::sort(times);
  return static_cast<double>(times[times.size() / 2]);
}

}  // namespace hodo::probes
