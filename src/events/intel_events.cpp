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
  explicit IntelEventReader(const JsonValue& fields) : fields_{fields} {}

  TableEvent read(const std::string& core_pmu) && {
    event_.name = text("EventName");
    if (event_.name.empty()) throw Error{"it has no EventName", ""};
    if (text("EventCode").empty()) throw Error{fmt::format("{} has no EventCode", event_.name), ""};
    event_.description = text(text("BriefDescription").empty() ? "PublicDescription" : "BriefDescription");
    event_.deprecated = number("Deprecated") != 0;
    if (text("Unit").empty()) {
      event_.pmu = core_pmu;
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
  [[nodiscard]] std::string text(std::string_view field) const { return field_text(fields_, field); }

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
    if (code == 0 && unit_mask == 1 && event_.name != "INST_RETIRED.PREC_DIST") {
      select(0xc0, 0);
    } else if (code == 0 && unit_mask == 2) {
      select(0x3c, 0);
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
  }

  const JsonValue& fields_;

  TableEvent event_{.source = "intel-json"};
};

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
      events.push_back(IntelEventReader{fields}.read(core_pmu));
    } catch (const Error& error) {
      throw Error{failure, fmt::format("event {}: {}", events.size() + 1, error.what()), error.remedy()};
    }
  }
  return events;
}

}  // namespace hodo::events
