// The cost of one begin/end pair, for the regions benchmark. Prints lines of "NAME PEER OURS".
//
//   marker_cost papi | papi-hl | papi-read LIBRARY EVENT... | tracy | bare | read | unmeasured PAIRS | unmarked PAIRS
#include <dlfcn.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <hodo/regions.hpp>
#include <span>
#include <string>

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#endif

#include "../tests/regions/workloads.hpp"
#include "kernel/counter_page.hpp"

namespace {

constexpr std::size_t known_faults = 1000;
std::array<volatile std::uint64_t, 2> watched;

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::fprintf(stderr, "marker_cost: %s failed\n", what);
  std::exit(1);
}

template <class Pair>
double time_per_pair_ns(Pair pair, int count) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) pair();
  return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count() / count;
}

/// Ours and theirs take turns, so that both see the same machine. Prints the median round of each.
template <class Ours, class Theirs>
void compare(const char* name, Ours ours, Theirs theirs) {
  std::array<double, 101> our_ns{};
  std::array<double, 101> their_ns{};
  for (std::size_t round = 0; round < our_ns.size(); ++round) {
    our_ns[round] = time_per_pair_ns(ours, 2000);
    their_ns[round] = time_per_pair_ns(theirs, 2000);
  }
  std::sort(our_ns.begin(), our_ns.end());
  std::sort(their_ns.begin(), their_ns.end());
  std::printf("%s %.1f %.1f\n", name, their_ns[50], our_ns[50]);
}

[[gnu::noinline]] void empty_region() { HODO_REGION("empty", 1); }

void beside_papi() {
  const bool privileged = ::geteuid() == 0;
  int set = PAPI_NULL;
  require(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && PAPI_create_eventset(&set) == PAPI_OK,
          "starting PAPI");
  for (const std::string name : {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES"}) {
    require(PAPI_add_named_event(set, (name + (privileged ? ":u=1:k=1" : "")).c_str()) == PAPI_OK,
            "PAPI_add_named_event");
  }
  require(PAPI_start(set) == PAPI_OK, "PAPI_start");
  hodo::regions::start({.events = "task-clock,page-faults,context-switches"});
  std::array<long long, 3> before{};
  std::array<long long, 3> after{};
  compare("software", empty_region, [&] {
    PAPI_read(set, before.data());
    PAPI_read(set, after.data());
  });

  hodo::test::fault_pages(1);
  {
    HODO_REGION("faults");
    PAPI_read(set, before.data());
    hodo::test::fault_pages(known_faults);
    PAPI_read(set, after.data());
  }
  std::printf("faults %lld %.0f\n", after[1] - before[1],
              hodo::regions::results().rows.at(1).counts[1].value.value_or(-1));
}

void beside_papi_high_level() {
  hodo::regions::start({.events = "task-clock,page-faults,context-switches"});
  compare("high-level", empty_region, [] {
    require(PAPI_hl_region_begin("empty") == PAPI_OK && PAPI_hl_region_end("empty") == PAPI_OK, "PAPI_hl_region_begin");
  });
}

/// A started event set of the libpapi in that file.
class PapiSet {
 public:
  PapiSet(const char* file, std::span<char*> events) : library_{::dlopen(file, RTLD_NOW | RTLD_DEEPBIND)} {
    require(library_ != nullptr && find<decltype(PAPI_library_init)>("PAPI_library_init")(PAPI_VER_CURRENT) > 0 &&
                find<decltype(PAPI_create_eventset)>("PAPI_create_eventset")(&set_) == PAPI_OK,
            "starting PAPI");
    for (const char* event : events)
      require(find<decltype(PAPI_add_named_event)>("PAPI_add_named_event")(set_, event) == PAPI_OK, event);
    require(find<decltype(PAPI_start)>("PAPI_start")(set_) == PAPI_OK, "PAPI_start");
    read_ = find<decltype(PAPI_read)>("PAPI_read");
  }

  long long read_first() {
    read_(set_, values_.data());
    return values_[0];
  }

 private:
  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(library_, name));
  }

  void* library_;
  int set_ = PAPI_NULL;
  decltype(PAPI_read)* read_ = nullptr;
  std::array<long long, 8> values_{};
};

/// The first event is page faults.
void beside_papi_read(const char* our_file, std::span<char*> events) {
  PapiSet theirs{"libpapi.so.7.0", events};
  PapiSet ours{our_file, events};
  compare("read", [&] { ours.read_first(); }, [&] { theirs.read_first(); });
  hodo::test::fault_pages(1);
  const long long their_start = theirs.read_first();
  const long long our_start = ours.read_first();
  hodo::test::fault_pages(known_faults);
  std::printf("faults %lld %lld\n", theirs.read_first() - their_start, ours.read_first() - our_start);
}

#ifdef TRACY_ENABLE
[[gnu::noinline]] void empty_zone() { ZoneScopedN("empty"); }

void beside_tracy() {
  hodo::regions::start({.events = "duration_time"});
  compare("zone", empty_region, empty_zone);
  require(hodo::regions::results().rows.at(0).calls > 0, "counting the calls");
}
#endif

/// The least that a pair must do: read the CPU's timer twice, and two counters in memory each time.
void beside_bare_reads() {
  hodo::regions::start({.events = "task-clock,page-faults,context-switches"});
  const auto read_all = [] { return hodo::kernel::CpuRegisters::timestamp() + watched[0] + watched[1]; };
  compare("bare", empty_region, [&] {
    const std::uint64_t begin = read_all();
    watched[0] = read_all() - begin;
  });
}

void beside_group_reads() {
  int leader = -1;
  std::string events;
  for (const auto& word : watched) {
    perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT, .size = sizeof attr};
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.exclude_kernel = attr.exclude_hv = 1;
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = reinterpret_cast<std::uintptr_t>(&word);
    attr.bp_len = sizeof word;
    const auto fd = static_cast<int>(::syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0));
    require(fd >= 0, "opening a breakpoint");
    if (leader < 0) leader = fd;
    events += (events.empty() ? "mem:" : ",mem:") + std::to_string(attr.bp_addr) + "/8:w:u";
  }
  hodo::regions::start({.events = events});
  std::array<std::uint64_t, 5> words{};
  compare("read", empty_region, [&] {
    require(::read(leader, words.data(), sizeof words) > 0 && ::read(leader, words.data(), sizeof words) > 0, "read");
  });
  const auto counts = hodo::regions::results().rows.at(0).counts;
  require(counts.at(0).status == "counted" && counts.at(1).status == "counted", "counting both breakpoints");
}

/// For counting instructions, with and without the marker.
template <bool marked>
[[gnu::noinline]] void loop(long pairs) {
  for (long i = 0; i < pairs; ++i) {
    if constexpr (marked) {
      HODO_REGION("empty", 1);
      asm volatile("" ::: "memory");
    } else {
      asm volatile("" ::: "memory");
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "papi") {
    beside_papi();
  } else if (mode == "papi-hl") {
    beside_papi_high_level();
  } else if (mode == "papi-read" && argc > 3) {
    beside_papi_read(argv[2], {argv + 3, argv + argc});
#ifdef TRACY_ENABLE
  } else if (mode == "tracy") {
    beside_tracy();
#endif
  } else if (mode == "bare") {
    beside_bare_reads();
  } else if (mode == "read") {
    beside_group_reads();
  } else if (mode == "unmeasured" && argc > 2) {
    loop<true>(std::atol(argv[2]));
  } else {
    require(mode == "unmarked" && argc > 2, "reading the arguments");
    loop<false>(std::atol(argv[2]));
  }
}
