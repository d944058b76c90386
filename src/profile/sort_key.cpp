#include "profile/sort_key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::profile {
namespace {

constexpr SortKey key_table[] = {
    {.name = "comm", .title = "Command"},
    {.name = "pid", .title = "Pid", .is_number = true},
    {.name = "tid", .title = "Tid", .is_number = true},
    {.name = "cpu", .title = "CPU", .is_number = true},
    {.name = "time", .title = "Time", .is_number = true},
    {.name = "region", .title = "Region"},
    {.name = "cmdline", .title = "Command line"},
    {.name = "step", .title = "Step"},
    {.name = "parent", .title = "Parent"},
    {.name = "set", .title = "Set", .is_number = true},
    {.name = "tag", .title = "Tag", .is_number = true},

    {.name = "mem", .alias = "level", .title = "Memory access"},
    {.name = "tlb", .title = "TLB access"},
    {.name = "snoop", .title = "Snoop"},
    {.name = "symbol_daddr", .alias = "data", .title = "Data symbol"},
    {.name = "dso_daddr", .title = "Data object"},

    {.name = "dso", .title = "Binary", .of_frame = [](const Profile& p, const Frame& f) { return p[f.binary].name; }},
    {.name = "symbol",
     .alias = "sym",
     .title = "Symbol",
     .of_frame = [](const Profile&, const Frame& f) { return f.name; },
     .names_function = true},
    {.name = "srcline",
     .title = "Source line",
     .of_frame = [](const Profile&, const Frame& f) { return f.file_line; },
     .innermost = true},
    {.name = "srcfile",
     .title = "Source file",
     .of_frame = [](const Profile&, const Frame& f) { return f.file_name; },
     .innermost = true},

    {.name = "dso_from", .title = "From binary", .of_branch = true},
    {.name = "dso_to", .title = "To binary", .of_branch = true},
    {.name = "symbol_from", .alias = "sym_from", .title = "From symbol", .of_branch = true, .names_function = true},
    {.name = "symbol_to", .alias = "sym_to", .title = "To symbol", .of_branch = true, .names_function = true},
    {.name = "mispredict", .title = "Mispredicted", .of_branch = true},
};

const SortKey* find_key(std::string_view name) {
  const auto* found = std::ranges::find_if(key_table, [&](const SortKey& key) {
    return equal_ignoring_case(name, key.name) || (!key.alias.empty() && equal_ignoring_case(name, key.alias));
  });
  return found != std::end(key_table) ? found : nullptr;
}

const SortKey* field_key(std::string_view name) {
  static std::map<std::string, SortKey> keys;
  auto& [text, key] = *keys.try_emplace(std::string{name}).first;
  return &(key = {.name = text, .title = text, .is_field = true});
}

}  // namespace

const SortKey* sort_key(std::string_view name) {
  if (const SortKey* key = find_key(name)) return key;
  std::vector<std::string_view> names;
  for (const auto& key : key_table) names.push_back(key.name);
  throw UsageError{fmt::format("unknown sort key '{}'", name), "",
                   fmt::format("use any of {}", fmt::join(names, ", "))};
}

SortKeys parse_sort_keys(std::string_view list, bool with_fields) {
  auto names = split(list, ", \t");
  if (names.empty()) names.push_back(list);
  SortKeys keys;
  for (const auto name : names) {
    if (name == "overhead" && names.size() > 1) continue;  // Rows are always in that order.
    const SortKey* key = with_fields && find_key(name) == nullptr ? field_key(name) : sort_key(name);
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
  }
  return keys;
}

}  // namespace hodo::profile
