// The interactive report of `report --tui` and `top`.
#pragma once

#include <functional>
#include <memory>

#include "output/terminal/rows_page.hpp"
#include "output/terminal/tree_page.hpp"
#include "profile/annotation.hpp"

namespace hodo::output {

class Browser {
 public:
  struct Options {
    profile::SortKeys keys;
    bool by_children = false;
    bool full_names = false;
    std::string more_keys{};    ///< The caller's own, for the foot: "z zero".
    std::string listed_part{};  ///< Said under a listing that has only some of the samples.
  };
  /// Lists a function, given its event, name and binary.
  using Annotate = std::function<profile::Annotation(std::string_view, std::string_view, std::string_view)>;
  /// The lines above the rows, for one event.
  using Heading = std::function<std::vector<std::string>(const profile::Profile&, std::size_t event)>;

  /// Those that a profile must be made with, to be browsed by `keys`.
  [[nodiscard]] static profile::SortKeys keys_needed(profile::SortKeys keys);

  Browser(Options options, Annotate annotate);

  /// Replaces the profile and keeps the view. It must not be called while `is_in_detail()`.
  void show(std::shared_ptr<const profile::Profile> profile, Heading heading);
  /// Whether it shows anything but the rows.
  [[nodiscard]] bool is_in_detail() const { return text_ || !trees_.empty(); }
  /// Whether every character is part of a search.
  [[nodiscard]] bool is_typing() const { return is_typing_; }

  /// False to quit.
  bool press(int key);
  /// `height` is the lines that there are; `rows`, if set, limits those of the table instead.
  [[nodiscard]] ScreenFrame draw(std::size_t width, std::size_t height, std::optional<std::size_t> rows = {});

 private:
  void type(int key);
  void press_on_rows(int key);
  void open_tree(profile::CallOrder order);
  void open_annotation();
  void show_text(std::string_view text, std::size_t cursor = 0);
  void go_back();
  /// The name and binary of the function under the cursor; empty if there is none.
  [[nodiscard]] std::pair<std::string, std::string> function() const;
  [[nodiscard]] ListPage& page();

  Options options_;
  Annotate annotate_;
  Heading heading_;
  std::shared_ptr<const profile::Profile> profile_;
  std::optional<profile::Rows> all_rows_;
  std::optional<DisplayNames> names_;
  RowChoice choice_;
  std::size_t grouping_ = 0;
  bool is_typing_ = false;
  std::string message_;
  RowsPage rows_;
  std::vector<std::unique_ptr<TreePage>> trees_;
  std::optional<TextPage> text_;
};

/// For a recording: the event's totals, and a line for each warning.
[[nodiscard]] std::vector<std::string> recording_heading(const profile::Profile& profile, std::size_t event);

}  // namespace hodo::output
