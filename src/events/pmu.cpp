#include "events/pmu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"

namespace hodo::events {
namespace {

template <class Attr>
auto& config_word(Attr& attr, int word) {
  return word == 0 ? attr.config : word == 1 ? attr.config1 : attr.config2;
}

std::uint64_t lowest_bit(std::uint64_t bits) { return bits & (~bits + 1); }

bool describes_another_alias(std::string_view file) {
  return file.ends_with(".scale") || file.ends_with(".unit") || file.ends_with(".per-pkg") ||
         file.ends_with(".snapshot");
}

}  // namespace

std::optional<FormatField> FormatField::parse(std::string_view text) {
  const auto parts = split(text, ":");
  if (parts.size() != 2 || (parts[0] != "config" && parts[0] != "config1" && parts[0] != "config2")) {
    return std::nullopt;
  }
  FormatField field{.word = parts[0] == "config" ? 0 : parts[0].back() - '0'};
  for (const int bit : parse_number_list(parts[1]).value_or(std::vector<int>{})) {
    if (bit > 63) return std::nullopt;
    field.mask |= std::uint64_t{1} << bit;
  }
  if (field.mask == 0) return std::nullopt;
  return field;
}

std::uint64_t FormatField::max_value() const { return mask == 0 ? 0 : ~std::uint64_t{0} >> (64 - std::popcount(mask)); }

void FormatField::store(std::uint64_t value, perf_event_attr& attr) const {
  auto& target = config_word(attr, word);
  target &= ~mask;
  for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1, value >>= 1) {
    if ((value & 1) != 0) target |= lowest_bit(rest);
  }
}

std::uint64_t FormatField::load(const perf_event_attr& attr) const {
  std::uint64_t value = 0;
  for (std::uint64_t rest = mask, bit = 1; rest != 0; rest &= rest - 1, bit <<= 1) {
    if ((config_word(attr, word) & lowest_bit(rest)) != 0) value |= bit;
  }
  return value;
}

std::optional<Pmu> Pmu::read(const std::string& directory) {
  const auto number = parse_unsigned(read_attribute(directory + "/type").value_or(""));
  if (!number || *number > UINT32_MAX) return std::nullopt;
  Pmu pmu{.name = std::string{base_name(directory)}, .type = static_cast<std::uint32_t>(*number)};
  pmu.directory = directory;
  if (auto own_cpus = read_cpu_list(directory + "/cpus")) {
    pmu.is_core = true;
    pmu.cpus = std::move(*own_cpus);
  } else if (auto readers = read_cpu_list(directory + "/cpumask")) {
    // Arm's statistical profiling unit uses the file for the CPUs that have one.
    pmu.is_shared = !pmu.name.starts_with("arm_spe");
    pmu.cpus = std::move(*readers);
  }
  if (pmu.name == "cpu") pmu.is_core = true;
  return pmu;
}

std::optional<std::string> Pmu::attribute(std::string_view path) const {
  if (!directory.empty()) return read_attribute(fmt::format("{}/{}", directory, path));
  for (const auto file : split(assumed_files, " ")) {
    if (file.substr(0, file.find('=')) == path) return std::string{file.substr(path.size() + 1)};
  }
  return std::nullopt;
}

std::vector<std::string> Pmu::files_in(std::string_view folder) const {
  if (!directory.empty()) return list_folder(fmt::format("{}/{}", directory, folder));
  std::vector<std::string> names;
  for (const auto file : split(assumed_files, " ")) {
    if (file.starts_with(folder)) names.emplace_back(base_name(file.substr(0, file.find('='))));
  }
  return names;
}

std::optional<FormatField> Pmu::format(std::string_view term) const {
  if (!is_entry_name(term)) return std::nullopt;
  return FormatField::parse(attribute(fmt::format("format/{}", term)).value_or(""));
}

std::vector<std::string> Pmu::format_terms() const { return files_in("format"); }

std::vector<std::string> Pmu::alias_names() const {
  if (!listed_aliases) std::erase_if(listed_aliases.emplace(files_in("events")), describes_another_alias);
  return *listed_aliases;
}

std::optional<PmuAlias> Pmu::alias(std::string_view alias_name) const {
  for (auto& known : alias_names()) {
    if (!equal_ignoring_case(known, alias_name)) continue;
    const auto file = [&](std::string_view suffix) {
      return attribute(fmt::format("events/{}{}", known, suffix)).value_or("");
    };
    return PmuAlias{.name = known,
                    .terms = file(""),
                    .scale = parse_double(file(".scale")).value_or(1),
                    .unit = file(".unit"),
                    .per_package = file(".per-pkg") == "1",
                    .snapshot = file(".snapshot") == "1"};
  }
  return std::nullopt;
}

}  // namespace hodo::events
