#include "events/tracepoints.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

std::vector<std::string> entries_matching(const std::string& folder, std::string_view pattern) {
  if (!has_wildcard(pattern) && is_entry_name(pattern) && is_readable(fmt::format("{}/{}", folder, pattern))) {
    return {std::string{pattern}};
  }
  auto names = list_folder(folder);
  std::erase_if(names, [&](const std::string& name) { return !matches_wildcard(pattern, name); });
  return names;
}

}  // namespace

std::optional<std::uint64_t> Tracepoint::id(const Machine& machine) const {
  const auto text = read_attribute(fmt::format("{}/events/{}/{}/id", machine.tracefs_root(), subsystem, event));
  return parse_unsigned(text.value_or(""));
}

std::vector<Tracepoint> find_tracepoints(const Machine& machine, std::string_view subsystem, std::string_view event) {
  std::vector<Tracepoint> found;
  if (machine.tracefs_root().empty()) return found;
  const auto root = machine.tracefs_root() + "/events";
  for (const auto& folder : entries_matching(root, subsystem)) {
    for (auto& name : entries_matching(fmt::format("{}/{}", root, folder), event)) {
      // Control files such as "enable" stand beside the events' folders.
      if (::access(fmt::format("{}/{}/{}/id", root, folder, name).c_str(), F_OK) != 0) continue;
      found.push_back({folder, std::move(name)});
    }
  }
  return found;
}

}  // namespace hodo::events
