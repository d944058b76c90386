#pragma once

#include <algorithm>
#include <map>

#include "events/described_machine.hpp"
#include "metrics/group_library.hpp"

namespace hodo::test {

/// How each event of each of our groups is encoded, or why it is not.
inline std::map<std::string, std::string> group_encodings(const events::Resolver& resolver) {
  std::map<std::string, std::string> encodings;
  for (const auto& source : metrics::group_sources(resolver)) {
    if (!source.is_built_in()) continue;
    for (const auto& event : metrics::load_group(source.name, resolver).events) {
      std::string text = event.is_supported() ? "" : "unsupported: " + event.unsupported;
      for (const auto& one : event.encodings)
        text += fmt::format("{}:{:#x}:{:#x} ", one.pmu, one.attr.config, one.attr.config1);
      encodings[fmt::format("{} {}", source.name, event.name)] = text;
    }
  }
  return encodings;
}

inline void expect_same_groups_with_tables(const std::string& cpu, const std::string& event_path) {
  const auto with_tables = group_encodings(NamedMachine{cpu, event_path}.resolver);
  for (const auto& [name, encoding] : group_encodings(NamedMachine{cpu}.resolver))
    EXPECT_EQ(with_tables.at(name), encoding) << cpu << " " << name;
}

}  // namespace hodo::test
