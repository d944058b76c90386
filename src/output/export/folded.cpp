#include "output/export/folded.hpp"

#include <algorithm>

#include "base/text/escape.hpp"

namespace hodo::output {
namespace {

/// The format has no quoting. Its separator cannot stay in a name, a last word that is a number would be read as a
/// second weight, and some readers skip a line that starts with '#'.
std::string folded_name(std::string_view name) {
  auto text = printable(name);
  std::replace(text.begin(), text.end(), ';', ':');
  const std::size_t before_number = text.find_last_not_of("0123456789. ");
  for (std::size_t at = before_number + 1; at < text.size(); ++at) text[at] = text[at] == ' ' ? '_' : text[at];
  return text.starts_with('#') ? "_" + text : text;
}

}  // namespace

void write_folded(Output& out, const profile::Profile& profile, std::size_t event) {
  // Some readers skip comments and the others take these for stacks of no weight, so totals hold in all of them.
  for (const auto& warning : profile.ledger.warnings()) {
    out.print("# {} 0\n", folded_name(fmt::format("warning [{}]: {}", warning.code, warning.message)));
  }
  std::vector<std::string> names;
  names.reserve(profile.catalog.frames.size());
  for (const auto& frame : profile.catalog.frames) names.push_back(folded_name(profile[frame.name]));

  TextBuffer path;
  std::vector<std::size_t> ends;
  for (const auto& group : profile.groups) {
    if (group.event != event) continue;
    path.clear();
    path.append(folded_name(profile.label(group)));
    ends.assign(1, path.size());
    group.stacks.for_each_node([&](store::NodeId, const store::StackTree::Node& node) {
      ends.resize(node.depth);
      path.truncate(ends.back());
      if (!path.empty()) path.append(';');
      path.append(names[raw(node.frame)]);
      ends.push_back(path.size());
      if (node.self.empty()) return;
      out.append(path.view());
      out.append(' ');
      out.decimal(node.self.period);
      out.append('\n');
      out.spill();
    });
  }
}

}  // namespace hodo::output
