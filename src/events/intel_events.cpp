#include "events/intel_events.hpp"

#include <fmt/core.h>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "events/intel_json.hpp"

namespace hodo::events {
namespace {

std::string uncore_pmu_of(std::string_view unit) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"cbo", "cbox"}, {"sbo", "sbox"}, {"qpi ll", "qpi"}, {"upi ll", "upi"}, {"imph-u", "arb"}, {"ncu", "clock"}};
  const auto lower = to_lower(unit);
  constexpr std::pair<std::string_view, std::string_view> amds[] = {
      {"l3pmc", "amd_l3"}, {"dfpmc", "amd_df"}, {"umcpmc", "amd_umc"}};
  for (const auto& [unit_name, pmu] : amds) {
    if (lower == unit_name) return std::string{pmu};
  }
  for (const auto& [intels, kernels] : renamed) {
    if (lower == intels) return fmt::format("uncore_{}", kernels);
  }
  return "uncore_" + lower;
}

/// The kernel's term for the extra register at an address; empty if it has none.
std::string_view term_of_register(std::uint64_t address) {
  if (address == 0x1a6 || address == 0x1a7 || (address >= 0x3e0 && address <= 0x3e3)) return "offcore_rsp";
  return address == 0x3f6 ? "ldlat" : address == 0x3f7 ? "frontend" : "";
}

/// Turns one object of an event file into the kernel's terms.
class IntelEventReader {
 public:
  IntelEventReader(TableEntry entry, bool is_perfs)
      : entry_{entry}, is_perfs_{is_perfs}, event_{.source = is_perfs ? "pmu-events" : "intel-json"} {}

  TableEvent read(const std::string& core_pmu) && {
    event_.name = text("EventName");
    if (event_.name.empty()) throw Error{"it has no EventName", ""};
    if (!is_perfs_ && text("EventCode").empty()) throw Error{fmt::format("{} has no EventCode", event_.name), ""};
    event_.description = text(text("BriefDescription").empty() ? "PublicDescription" : "BriefDescription");
    event_.deprecated = number("Deprecated") != 0;
    if (const auto unit = text("Unit"); unit.empty() || unit.starts_with("cpu_")) {
      event_.pmu = unit.empty() ? core_pmu : unit;
      read_core();
    } else {
      event_.pmu = uncore_pmu_of(text("Unit"));
      read_uncore();
    }
    add("edge", number("EdgeDetect"));
    add("inv", number("Invert"));
    add("cmask", number("CounterMask"));
    return std::move(event_);
  }

 private:
  [[nodiscard]] std::string text(std::string_view field) const { return entry_.text(field); }

  /// Of a list such as "0xB7, 0xBB", the first. An absent field is 0.
  [[nodiscard]] std::uint64_t number(std::string_view field) const {
    const std::string typed = text(field);
    if (typed.empty() || equal_ignoring_case(typed, "null") || equal_ignoring_case(typed, "na")) return 0;
    // A period is never a list, and "2,000,003" must not become 2.
    const auto first = field == "SampleAfterValue" ? typed : typed.substr(0, typed.find(','));
    const auto value = parse_unsigned(trim(first));
    if (!value) {
      throw Error{fmt::format("the {} of {} is '{}', which is no number", field, event_.name, fit_width(typed, 40)), "",
                  "write it in plain digits, or in hex after 0x"};
    }
    return *value;
  }

  void add(std::string_view term, std::uint64_t value) {
    if (value != 0) event_.terms += fmt::format(",{}={:#x}", term, value);
  }

  void select(std::uint64_t code, std::uint64_t unit_mask) {
    event_.terms = fmt::format("event={:#x}", code);
    add("umask", unit_mask);
  }

  void read_core() {
    const auto code = number("EventCode");
    const auto unit_mask = number("UMask") | (number("UMaskExt") | number("UMask2")) << 8;
    // Fixed counters have placeholder codes. The first two count architectural events, which any counter can.
    // On AMD, 0 is a code like any other.
    const bool is_fixed =
        code == 0 && (!is_perfs_ || event_.name.starts_with("INST_RETIRED") || event_.name.starts_with("CPU_CLK"));
    if (is_fixed && unit_mask == 1 && event_.name != "INST_RETIRED.PREC_DIST") {
      select(0xc0, 0);
    } else if (is_fixed && unit_mask == 2) {
      select(0x3c, 0);
    } else if (is_perfs_ && text("EventCode").empty() && unit_mask == 0) {
      select_fixed_by_name();
    } else {
      select(code, unit_mask);
    }
    add("any", number("AnyThread"));
    add("eq", number("Equal"));
    if (const auto address = number("MSRIndex"); address != 0 && number("MSRValue") != 0) {
      if (const auto term = term_of_register(address); !term.empty()) {
        add(term, number("MSRValue"));
      } else {
        event_.unsupported = fmt::format("it needs the register {:#x}, for which the kernel has no term", address);
      }
    }
    if (const auto period = number("SampleAfterValue")) event_.default_period = period;
    event_.needs_precise = number("PEBS") == 2 || number("CollectPEBSRecord") == 3;
    event_.taken_alone = number("TakenAlone") != 0;
  }

  /// perf's tables for old processors give a fixed counter's event no code at all.
  void select_fixed_by_name() {
    if (event_.name == "INST_RETIRED.ANY") return select(0xc0, 0);
    if (event_.name.starts_with("CPU_CLK_UNHALTED.REF")) return select(0, 3);
    select(event_.name.starts_with("CPU_CLK_UNHALTED.") ? 0x3c : 0, 0);
  }

  void read_uncore() {
    if (equal_ignoring_case(text("CounterType"), "FREERUN")) {
      event_.unsupported = "it is a free-running counter, which the kernel offers under a name of its own";
    }
    if (equal_ignoring_case(text("Counter"), "FIXED") || equal_ignoring_case(text("CounterType"), "FIXED")) {
      return select(0xff, 0);
    }
    const auto ports = number("PortMask");
    const auto classes = number("FCMask");
    // On I/O units the extended mask only repeats these two.
    const auto extension = ports != 0 || classes != 0 ? 0 : number("UMaskExt");
    select(number("EventCode") | number("ExtSel") << 8, number("UMask") | extension << 8);
    add("ch_mask", ports);
    add("fc_mask", classes);
    add("config1", number("FILTER_VALUE") << (equal_ignoring_case(text("Filter"), "Filter1") ? 32 : 0));
    if (!is_perfs_) return;
    for (const auto* field : {"RdWrMask", "EnAllCores", "EnAllSlices", "SliceId", "ThreadMask"})
      add(to_lower(field), number(field));
    add("config", number("ConfigCode"));
    if (const auto filter = text("Filter"); filter.find('=') != std::string::npos) event_.terms += "," + filter;
  }

  TableEntry entry_;
  bool is_perfs_;
  TableEvent event_;
};

Error bad_entry(const std::string& file_name, std::size_t number, const Error& error) {
  return {fmt::format("cannot read the events in '{}'", file_name), fmt::format("event {}: {}", number, error.what()),
          error.remedy()};
}

}  // namespace

std::vector<TableEvent> parse_intel_events(std::string_view json, const std::string& file_name,
                                           const std::string& core_pmu) {
  const auto root = JsonValue::parse(json, file_name);
  const auto failure = fmt::format("cannot read the events in '{}'", file_name);
  const auto& list = entries_of(root, "Events");
  if (!list.is_array()) throw Error{failure, "it has no list of Events"};
  std::vector<TableEvent> events;
  for (const auto& fields : list.items()) {
    try {
      events.push_back(IntelEventReader{{&fields}, false}.read(core_pmu));
    } catch (const Error& error) {
      throw bad_entry(file_name, events.size() + 1, error);
    }
  }
  return events;
}

std::vector<TableEvent> read_perf_events(const PerfTables& tables) {
  std::vector<TableEvent> events;
  for (const auto& [path, entries] : tables.files()) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      try {
        if (!entries[index].text("EventName").empty())
          events.push_back(IntelEventReader{entries[index], true}.read("cpu"));
      } catch (const Error& error) {
        throw bad_entry(path, index + 1, error);
      }
    }
  }
  return events;
}

}  // namespace hodo::events
