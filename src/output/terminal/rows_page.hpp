#pragma once

#include "output/display_names.hpp"
#include "output/terminal/page.hpp"
#include "profile/rows.hpp"

namespace hodo::output {

/// Which of a profile's rows to show, and how. It names things by their text, so that it outlives a profile.
struct RowChoice {
  profile::SortKeys keys;
  std::size_t event = 0;
  bool by_children = false;
  std::string thread;  ///< An id; empty for all. So are the next two.
  std::string binary;
  std::string search;
};

/// Joins finer rows as a choice says.
class RowsPage final : public ListPage {
 public:
  [[nodiscard]] std::size_t size() const override { return rows_.size(); }
  void draw(ScreenFrame& frame, std::size_t width, std::size_t height) override;

  /// `all` must have the choice's keys, and those that it zooms by.
  void show(const profile::Rows& all, DisplayNames& names, const RowChoice& choice);
  void clear() { rows_.clear(); }
  /// The value of a key in the heaviest part of the cursor's row; empty if there is none.
  [[nodiscard]] std::string value(std::string_view key) const;
  /// The groups of the chosen event and thread that the cursor's row is from.
  [[nodiscard]] std::vector<const profile::Group*> groups() const;

 private:
  struct JoinedRow {
    const profile::Row* heaviest = nullptr;
    Weight self;
    std::uint64_t children_period = 0;
  };

  [[nodiscard]] std::size_t place_of(std::string_view key) const;
  [[nodiscard]] bool has(const profile::Row& row, std::size_t key, const std::string& wanted) const;
  void keep_matches();

  const profile::Rows* all_ = nullptr;
  DisplayNames* names_ = nullptr;
  RowChoice choice_;
  std::vector<std::size_t> keys_;  ///< The choice's, among those of `all_`.
  bool has_children_ = false;
  std::vector<JoinedRow> rows_;
};

}  // namespace hodo::output
