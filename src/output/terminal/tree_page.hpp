#pragma once

#include "output/display_names.hpp"
#include "output/terminal/page.hpp"
#include "profile/neighbours.hpp"

namespace hodo::output {

/// A function's callers or callees, which open one level at a time.
class TreePage final : public ListPage {
 public:
  TreePage(const profile::Profile& profile, DisplayNames& names, profile::Neighbour root, profile::CallOrder order,
           std::uint64_t whole);

  [[nodiscard]] std::size_t size() const override { return lines_.size(); }
  void draw(ScreenFrame& frame, std::size_t width, std::size_t height) override;

  /// Opens the cursor's line, and below it any run of single calls.
  void open();
  /// False if the cursor's line was not open.
  bool close();
  [[nodiscard]] const store::Frame& frame() const { return profile_[lines_[cursor_].neighbour.frame]; }

 private:
  struct Line {
    profile::Neighbour neighbour;
    std::size_t depth = 0;
    std::size_t indent = 0;  ///< Only a fork indents.
    bool is_open = false;
  };

  const profile::Profile& profile_;
  DisplayNames& names_;
  profile::CallOrder order_;
  std::uint64_t whole_;
  std::vector<Line> lines_;
};

}  // namespace hodo::output
