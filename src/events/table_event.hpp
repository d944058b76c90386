#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo::events {

/// An event of a vendor's table, in the kernel's terms.
struct TableEvent {
  std::string name;
  /// "cpu" (every core type), "cpu_atom", "uncore_imc" (every unit), ... If empty, `terms` is the
  /// name of a generic event.
  std::string pmu;
  std::string terms;  ///< As between the slashes of perf's syntax.
  std::string description;
  std::string_view source;  ///< "intel-json", "pmu-events", "libpfm4" or "built-in".
  std::optional<std::uint64_t> default_period;
  bool needs_precise = false;  ///< Its samples mean something only with :p.
  bool taken_alone = false;    ///< No other general counter may run with it.
  bool deprecated = false;
  bool corrects_vendor = false;  ///< A built-in event whose terms replace those in the vendor's files.
  std::string unsupported;       ///< Why it cannot be encoded.
  /// If it is a sum of several counters: the factor and the terms of each.
  std::vector<std::pair<int, std::string>> summands;
};

/// Chooses events before the cost of encoding them.
using EventChooser = std::function<bool(const std::string& name, const std::string& description)>;

/// What Intel's, perf's, libpfm4's and LIKWID's spellings of one name have in common: capitals,
/// with '_' for every '.' and ':'.
[[nodiscard]] std::string spelling_key(std::string_view name);

}  // namespace hodo::events
