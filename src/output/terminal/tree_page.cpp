#include "output/terminal/tree_page.hpp"

#include <fmt/core.h>

#include "base/text/display.hpp"

namespace hodo::output {

TreePage::TreePage(const profile::Profile& profile, DisplayNames& names, profile::Neighbour root,
                   profile::CallOrder order, std::uint64_t whole)
    : profile_{profile}, names_{names}, order_{order}, whole_{whole} {
  lines_.push_back({std::move(root)});
  open();
}

void TreePage::open() {
  constexpr std::size_t longest_run = 16;
  for (std::size_t place = cursor_; !lines_[place].is_open && place < cursor_ + longest_run; ++place) {
    lines_[place].is_open = true;
    auto neighbours = neighbours_of(lines_[place].neighbour.occurrences, order_);
    std::vector<Line> added;
    added.reserve(neighbours.size());
    for (auto& neighbour : neighbours)
      added.push_back(
          {std::move(neighbour), lines_[place].depth + 1, lines_[place].indent + (neighbours.size() > 1 ? 1 : 0)});
    lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(place) + 1, std::move_iterator{added.begin()},
                  std::move_iterator{added.end()});
    if (added.size() != 1) return;
  }
}

bool TreePage::close() {
  const auto below = lines_.begin() + static_cast<std::ptrdiff_t>(cursor_) + 1;
  if (cursor_ == 0 || !std::exchange(lines_[cursor_].is_open, false)) return false;
  lines_.erase(
      below, std::find_if(below, lines_.end(), [&](const Line& line) { return line.depth <= lines_[cursor_].depth; }));
  return true;
}

void TreePage::draw(ScreenFrame& frame, std::size_t width, std::size_t height) {
  frame.lines.push_back(fmt::format("{} {}", order_ == profile::CallOrder::callee ? "Callers of" : "Calls from",
                                    names_.of(profile_[lines_[0].neighbour.frame])));
  for (auto [place, end] = window(frame, 0, height); place < end; ++place) {
    const Line& line = lines_[place];
    const store::Frame& shown = profile_[line.neighbour.frame];
    frame.lines.push_back(fmt::format("{:>7} {:{}}{} {}{}  {}", percent_text(line.neighbour.period, whole_), "",
                                      std::min(2 * line.indent, width / 2), line.is_open ? '-' : '+', names_.of(shown),
                                      shown.kind == store::FrameKind::inlined ? " (inlined)" : "",
                                      names_.of(profile_[shown.binary].name, false)));
  }
}

}  // namespace hodo::output
