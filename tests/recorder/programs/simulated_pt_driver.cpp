// Preloaded into the recorder, this plays the kernel's Intel PT driver on a machine that has none. The trace event
// becomes a real software event, so every other record is the kernel's own, and its AUX area becomes plain memory.
// The first area gets the file "trace.pt": as much as fits whenever the event is enabled or, if the area overwrites
// itself, "step" bytes whenever it is disabled. Files in the working folder tell the test what has happened.
// The file "kcore" there stands in for the kernel's memory.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <span>
#include <string>

namespace {

constexpr std::uint32_t simulated_type = 4242;

struct Driver {
  perf_event_mmap_page* newest_page = nullptr;
  perf_event_mmap_page* page = nullptr;
  int fd = -1;
  std::span<char> area;
  bool overwrites = false;
  std::string trace;
  std::size_t written = 0;
  int feeds = 0;

  void feed() {
    std::size_t size = area.size() - (written - page->aux_tail);
    if (overwrites) std::ifstream{"step"} >> size;
    size = std::min(size, trace.size() - written);
    for (const char byte : trace.substr(written, size)) area[written++ % area.size()] = byte;
    __atomic_store_n(&page->aux_head, overwrites ? written % area.size() : written, __ATOMIC_RELEASE);
    std::ofstream{written == trace.size() ? "fed-all" : "fed-" + std::to_string(++feeds)}.flush();
  }
};

Driver& driver() {
  static Driver one;
  return one;
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" long syscall(long number, ...) noexcept {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);

  perf_event_attr attr{};
  if (number == SYS_perf_event_open && reinterpret_cast<perf_event_attr*>(arguments[0])->type == simulated_type) {
    attr = *reinterpret_cast<perf_event_attr*>(arguments[0]);
    std::ofstream{"config"} << std::hex << attr.config;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    arguments[0] = reinterpret_cast<long>(&attr);
  }
  const auto [a, b, c, d, e, f] = arguments;
  return original<long(long, ...)>("syscall")(number, a, b, c, d, e, f);
}

extern "C" int open(const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const auto mode = va_arg(list, mode_t);
  va_end(list);
  return original<int(const char*, int, ...)>("open")(std::string_view{path} == "/proc/kcore" ? "kcore" : path, flags,
                                                      mode);
}

extern "C" void* mmap(void* address, std::size_t size, int protection, int flags, int fd, off_t offset) noexcept {
  auto* const map = original<void*(void*, std::size_t, int, int, int, off_t)>("mmap");
  Driver& pt = driver();
  if (flags != MAP_SHARED || offset == 0) {
    void* const mapped = map(address, size, protection, flags, fd, offset);
    if (flags == MAP_SHARED) pt.newest_page = static_cast<perf_event_mmap_page*>(mapped);
    return mapped;
  }
  void* const area = map(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pt.page != nullptr) return area;
  std::ifstream file{"trace.pt", std::ios::binary};
  pt = {nullptr,
        pt.newest_page,
        fd,
        {static_cast<char*>(area), size},
        protection == PROT_READ,
        {std::istreambuf_iterator<char>{file}, {}}};
  if (!pt.overwrites) pt.feed();
  return area;
}

extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list list;
  va_start(list, request);
  void* const argument = va_arg(list, void*);
  va_end(list);
  if (request == PERF_EVENT_IOC_SET_FILTER) {
    std::ofstream{"filter"} << static_cast<const char*>(argument);
    return 0;
  }
  Driver& pt = driver();
  if (fd == pt.fd && request == (pt.overwrites ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE)) pt.feed();
  return original<int(int, unsigned long, ...)>("ioctl")(fd, request, argument);
}
