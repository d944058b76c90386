#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo::events {

/// Where a term such as `umask` lives in the attribute. Its bits need not be adjacent.
struct FormatField {
  int word = 0;  ///< 0 is config, 1 config1, 2 config2.
  std::uint64_t mask = 0;

  /// Reads sysfs's form, such as "config:0-7,32-35".
  static std::optional<FormatField> parse(std::string_view text);

  [[nodiscard]] std::uint64_t max_value() const;
  /// Replaces the field's bits, lowest first. `value` must not exceed `max_value()`.
  void store(std::uint64_t value, perf_event_attr& attr) const;
  [[nodiscard]] std::uint64_t load(const perf_event_attr& attr) const;
};

/// An event that the kernel advertises in a PMU's events folder.
struct PmuAlias {
  std::string name;
  std::string terms;  ///< Such as "event=0x3c,umask=0x01".
  double scale = 1;
  std::string unit;
  bool per_package = false;
  bool snapshot = false;
};

/// One folder of /sys/bus/event_source/devices. Its formats and aliases are read when asked for.
struct Pmu {
  std::string name;
  std::uint32_t type = 0;
  bool is_core = false;    ///< The counters of the CPUs themselves: cpu, cpu_atom, armv8_pmuv3_0.
  bool is_shared = false;  ///< Has a cpumask: it serves many CPUs and is read from one of them.
  std::vector<int> cpus;   ///< The cpumask, or the CPUs of a core PMU that names them.
  std::string directory;   ///< Empty for a PMU that is only assumed to exist.
  /// Words such as "format/event=config:0-7" that stand in for the files of an assumed PMU.
  std::string assumed_files;
  /// Every event's name is looked for among them.
  mutable std::optional<std::vector<std::string>> listed_aliases{};

  /// Nothing when `directory` is no PMU.
  static std::optional<Pmu> read(const std::string& directory);

  [[nodiscard]] std::optional<FormatField> format(std::string_view term) const;
  [[nodiscard]] std::vector<std::string> format_terms() const;
  /// Ignores letter case.
  [[nodiscard]] std::optional<PmuAlias> alias(std::string_view alias_name) const;
  [[nodiscard]] std::vector<std::string> alias_names() const;
  /// A file of the PMU's folder without its newline, such as "caps/psb_periods".
  [[nodiscard]] std::optional<std::string> attribute(std::string_view path) const;

 private:
  [[nodiscard]] std::vector<std::string> files_in(std::string_view folder) const;
};

}  // namespace hodo::events
