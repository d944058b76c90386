#include "counting/diagnosis.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "events/tables.hpp"
#include "kernel/counter_page.hpp"

namespace hodo::counting {
namespace {

/// A Capability without its names.
struct Verdict {
  bool available = false;
  std::string detail{};
  std::string remedy{};
};

class Examiner {
 public:
  Examiner(const events::Resolver& resolver, const Driver& driver)
      : resolver_{resolver}, machine_{resolver.machine()}, driver_{driver}, host_{driver.host()} {}

  [[nodiscard]] const kernel::HostFacts& host() const { return host_; }

  [[nodiscard]] std::vector<Capability> examine() const {
    std::vector<Capability> found;
    const auto add = [&](const char* name, const char* title, Verdict verdict) {
      found.push_back({name, title, verdict.available, std::move(verdict.detail), std::move(verdict.remedy)});
    };
    add("software-events", "Software events", try_attr(attr_of("page-faults:u"), "time, page faults and the rest"));
    add("kernel-mode", "Kernel mode", kernel_mode());
    add("system-wide", "Whole CPUs and cgroups", try_attr(attr_of("cpu-clock:u"), "-a, -C and -G", whole_cpu()));
    add("hardware-counters", "Hardware counters", hardware_counters());
    add("user-reads", "Reads with no system call", user_reads());
    add("vendor-events", "Vendor event names", vendor_events());
    add("topdown", "Top-down metrics register",
        on_core_pmu([&] { return try_event("slots:u", "Intel's slots event"); }));
    add("memory-traffic", "Memory controllers",
        socket_pmu({"uncore_imc", "amd_umc", "amd_df", "arm_cmn", "arm_dmc"}, "intel_uncore or amd_uncore"));
    add("energy", "Energy", socket_pmu({"power"}, "rapl"));
    add("breakpoints", "Breakpoints", breakpoints());
    add("tracepoints", "Tracepoints", tracepoints());
    add("sampling", "Sampling", sampling());
    add("precise-sampling", "Precise sampling",
        on_core_pmu([&] { return try_sampling("cycles:up", 0, "the 'p' modifier"); }));
    add("branch-records", "Last-branch records",
        on_core_pmu([&] { return try_sampling("cycles:u", PERF_SAMPLE_BRANCH_STACK, "record -b"); }));
    add("kernel-symbols", "Kernel symbols", kernel_symbols());
    add("intel-pt", "Intel PT recording", intel_pt());
    return found;
  }

 private:
  [[nodiscard]] static kernel::Target whole_cpu() { return kernel::Target::whole_cpu(kernel::online_cpus().front()); }
  [[nodiscard]] perf_event_attr attr_of(std::string_view event) const {
    return resolver_.resolve(event).encodings.at(0).attr;
  }

  [[nodiscard]] Verdict try_attr(perf_event_attr attr, std::string detail, kernel::Target target = {}) const {
    attr.disabled = 1;
    const int error = driver_.make_group(target)->add(attr);
    if (error == 0) return {true, std::move(detail)};
    auto failure = kernel::explain_open_failure(error, attr, target, host_);
    return {false, std::move(failure.cause), std::move(failure.remedy)};
  }

  [[nodiscard]] Verdict try_event(std::string_view name, std::string detail) const {
    try {
      const events::EncodedEvent event = resolver_.resolve(name);
      if (event.is_supported()) return try_attr(event.encodings.at(0).attr, std::move(detail));
      return {false, event.unsupported};
    } catch (const Error&) {
      return {false, "this CPU does not have it"};
    }
  }

  [[nodiscard]] Verdict try_sampling(std::string_view event, std::uint64_t sample_type, std::string detail) const {
    perf_event_attr attr = attr_of(event);
    attr.sample_period = 1'000'000;
    attr.sample_type = PERF_SAMPLE_IP | sample_type;
    if (sample_type == PERF_SAMPLE_BRANCH_STACK) attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    return try_attr(attr, std::move(detail));
  }

  template <class Check>
  [[nodiscard]] Verdict on_core_pmu(Check check) const {
    return try_attr(attr_of("instructions:u"), "").available ? check() : Verdict{false, "it needs hardware counters"};
  }

  /// How many copies of an event count at once.
  [[nodiscard]] std::size_t capacity_for(const perf_event_attr& attr, std::span<const int> cpus) const {
    std::vector<perf_event_attr> copies{attr};
    while (driver_.fit_together(copies, cpus, false)) copies.push_back(attr);
    return copies.size() - 1;
  }

  [[nodiscard]] Verdict kernel_mode() const {
    Verdict verdict = try_attr(attr_of("context-switches"), "context switches, and the kernel's share of every count");
    if (const auto remedy = verdict.remedy.find("run '"); remedy != std::string::npos) verdict.remedy.erase(0, remedy);
    return verdict;
  }

  [[nodiscard]] Verdict hardware_counters() const {
    const events::EncodedEvent instructions = resolver_.resolve("instructions:u");
    Verdict verdict = try_attr(instructions.encodings.at(0).attr, "");
    if (!verdict.available) return verdict;
    std::vector<std::string> counts;
    counts.reserve(instructions.encodings.size());
    for (const auto& encoding : instructions.encodings) {
      const auto cpus = encoding.hybrid ? std::span{encoding.cpus} : std::span<const int>{};
      counts.push_back(fmt::format("{} on {}", capacity_for(encoding.attr, cpus), encoding.pmu));
    }
    verdict.detail = fmt::format("counters free for instructions: {}", fmt::join(counts, ", "));
    if (kernel::kernel_setting("nmi_watchdog") == 1)
      verdict.remedy = "'sudo sysctl kernel.nmi_watchdog=0' frees one more";
    return verdict;
  }

  [[nodiscard]] Verdict user_reads() const {
    return on_core_pmu([&]() -> Verdict {
      for (auto encoding : resolver_.resolve("instructions:u").encodings) {
        kernel::request_user_reads(encoding.attr);
        const auto event = kernel::EventFd::try_open(encoding.attr, kernel::Target::self()).event;
        const auto page = event ? kernel::CounterPage::map(*event) : std::nullopt;
        std::uint64_t count = 0;
        if (page && kernel::read_count(page->page(), count)) return {true, "regions and peek() read the registers"};
      }
      return {false, "the kernel forbids them, so each read is a system call",
              machine_.cpu_id().is_arm() ? "run 'sudo sysctl kernel.perf_user_access=1'"
                                         : "write 1 to /sys/bus/event_source/devices/cpu/rdpmc"};
    });
  }

  [[nodiscard]] Verdict vendor_events() const {
    if (auto missing = resolver_.tables().missing_model_warning()) return {false, missing->message(), missing->remedy};
    return on_core_pmu([&] { return Verdict{true, "'hodo list' shows them"}; });
  }

  [[nodiscard]] Verdict socket_pmu(std::initializer_list<std::string_view> prefixes, std::string_view module) const {
    for (const std::string& name : machine_.pmu_names()) {
      const auto matches = [&](std::string_view prefix) { return name.starts_with(prefix); };
      if (std::any_of(prefixes.begin(), prefixes.end(), matches)) {
        return try_attr(attr_of("cpu-clock"), fmt::format("the PMU {}, for whole sockets", name), whole_cpu());
      }
    }
    if (!host_.has_core_pmu) return {false, "the kernel has no such PMU (virtual machines rarely do)"};
    return {false, "the kernel has no such PMU", fmt::format("if the CPU has one, load the module {}", module)};
  }

  [[nodiscard]] Verdict breakpoints() const {
    const perf_event_attr attr = attr_of("mem:0x10000/8:w:u");
    Verdict verdict = try_attr(attr, "");
    if (verdict.available) verdict.detail = fmt::format("{} at once, counted exactly", capacity_for(attr, {}));
    return verdict;
  }

  [[nodiscard]] Verdict tracepoints() const {
    if (!machine_.tracefs_root().empty()) return try_event("sched:sched_switch", "'hodo list' shows them");
    if (kernel::is_administrator())
      return {false, "this kernel or container has no tracefs", "use a kernel built with CONFIG_FTRACE"};
    return {false, "tracefs is not mounted, or not readable by this user",
            "run as root, or 'sudo mount -t tracefs -o mode=755 none /sys/kernel/tracing'"};
  }

  [[nodiscard]] Verdict sampling() const {
    const auto locked = kernel::lock_allowance();
    const auto buffers =
        locked.unlimited ? "any size" : "up to " + size_text(locked.per_user_bytes + locked.per_process_bytes);
    return try_sampling("cpu-clock:u", 0,
                        fmt::format("up to {} Hz, with buffers of {}", with_commas(host_.max_sample_rate), buffers));
  }

  [[nodiscard]] static Verdict kernel_symbols() {
    // Hidden addresses read as 0, and so do the first few true ones, which are offsets of per-CPU data.
    const UniqueFd file{::open("/proc/kallsyms", O_RDONLY | O_CLOEXEC)};
    if (!file) return {false, "/proc/kallsyms cannot be read", "give a vmlinux with -k"};
    std::string start(4096, '\0');
    start.resize(read_fully(file.get(), std::as_writable_bytes(std::span{start}), "/proc/kallsyms"));
    for (const auto line : split_lines(start)) {
      if (parse_hex(line.substr(0, line.find(' '))).value_or(0) != 0) return {true, "/proc/kallsyms shows addresses"};
    }
    return {false, "the kernel hides its addresses from this user",
            "run 'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'"};
  }

  [[nodiscard]] Verdict intel_pt() const {
    if (machine_.pmu("intel_pt") != nullptr) return try_event("intel_pt//u", "record -e intel_pt//u");
    return {false, "the CPU or the hypervisor does not offer it; traces recorded elsewhere still decode here"};
  }

  const events::Resolver& resolver_;
  const events::Machine& machine_;
  const Driver& driver_;
  kernel::HostFacts host_;
};

}  // namespace

Diagnosis diagnose(const events::Resolver& resolver, const Driver& driver) {
  utsname system{};
  ::uname(&system);
  const events::Machine& machine = resolver.machine();
  const std::string_view model = resolver.tables().cores().front().title;
  const Examiner examiner{resolver, driver};
  return {.kernel = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .cpu = model.empty() ? machine.cpu_id().text() : fmt::format("{} ({})", model, machine.cpu_id().text()),
          .cpus = machine.topology().cpus.size(),
          .sockets = machine.topology().sockets,
          .pmus = machine.pmu_names(),
          .host = examiner.host(),
          .capabilities = examiner.examine()};
}

}  // namespace hodo::counting
