#include "output/terminal/browser.hpp"

#include <fmt/core.h>

#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "output/report/annotation.hpp"

namespace hodo::output {
namespace {

constexpr std::string_view key_help = R"(Up, Down, PgUp, PgDn, Home, End, j, k   Move
Enter, Right, <    The function's callers; in a tree, open a line
>                  What it calls
a                  Its source and instructions, for all threads; Tab goes to the next line with samples
Left, Esc          Close a line, go back, or undo the search or the zoom
/                  Search
t, d               Zoom to the row's heaviest thread or binary, and out again
s                  Group by function, by thread or by binary
c                  Order by self or by children
e                  The next event
w                  The warnings, in full
q                  Go back, or quit)";

/// The line of the instruction with the most samples.
std::size_t hottest_line(const std::vector<std::string_view>& lines) {
  std::pair<double, std::size_t> hottest{};
  bool is_in_listing = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    is_in_listing = !lines[index].empty() && (is_in_listing || lines[index].ends_with("Address  Instruction"));
    const auto share = parse_double(trim(lines[index].substr(0, std::min<std::size_t>(lines[index].find('%'), 7))));
    if (is_in_listing && share > hottest.first) hottest = {*share, index};
  }
  return hottest.second;
}

}  // namespace

profile::SortKeys Browser::keys_needed(profile::SortKeys keys) {
  for (const profile::SortKey* key : profile::parse_sort_keys("comm,tid,dso,symbol")) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

Browser::Browser(Options options, Annotate annotate)
    : options_{std::move(options)},
      annotate_{std::move(annotate)},
      choice_{.keys = options_.keys, .by_children = options_.by_children} {}

void Browser::show(std::shared_ptr<const profile::Profile> profile, Heading heading) {
  if (!all_rows_ && !profile->events.empty()) choice_.event = profile->main_event();
  rows_.clear();
  all_rows_.reset();
  profile_ = std::move(profile);
  heading_ = std::move(heading);
  if (profile_->events.empty()) return;
  choice_.event %= profile_->events.size();
  all_rows_.emplace(*profile_, profile::RowOptions{keys_needed(options_.keys)});
  names_.emplace(*profile_, options_.full_names);
  rows_.show(*all_rows_, *names_, choice_);
}

ListPage& Browser::page() {
  if (text_) return *text_;
  return trees_.empty() ? static_cast<ListPage&>(rows_) : *trees_.back();
}

bool Browser::press(int key) {
  if (key == key_resize) return true;
  message_.clear();
  if (key == 'q' && !is_typing_ && !is_in_detail()) return false;
  if (!all_rows_) return true;
  if (is_typing_) {
    type(key);
  } else if (page().move(key)) {
    return true;
  } else if (key == '?' || key == 'h') {
    show_text(key_help);
  } else if (key == 'q' || key == key_escape || key == key_left) {
    if (key != key_left || text_ || trees_.empty() || !trees_.back()->close()) go_back();
  } else if (text_) {
    if (key == '\t' || key == 'n' || key == 'N') text_->seek_share(key == 'N' ? -1 : 1);
  } else if (key == 'a') {
    open_annotation();
  } else if (key == '<' || key == '>') {
    open_tree(key == '<' ? profile::CallOrder::callee : profile::CallOrder::caller);
  } else if (key == '\n' || key == key_right || key == '+') {
    if (trees_.empty()) return open_tree(profile::CallOrder::callee), true;
    if (key == key_right || !trees_.back()->close()) trees_.back()->open();
  } else if (trees_.empty()) {
    press_on_rows(key);
  }
  return true;
}

void Browser::type(int key) {
  is_typing_ = key != '\n' && key != key_escape;
  if (key == '\n' || (key >= key_up && rows_.move(key))) return;
  if (key == key_escape) choice_.search.clear();
  if (key == key_erase && !choice_.search.empty()) choice_.search.pop_back();
  if (key >= ' ' && key < key_up) choice_.search += static_cast<char>(key);
  rows_.show(*all_rows_, *names_, choice_);
  rows_.move(key_home);
}

void Browser::press_on_rows(int key) {
  const auto toggle = [&](std::string& zoom, std::string_view name) { zoom = zoom.empty() ? rows_.value(name) : ""; };
  switch (key) {
    case '/': is_typing_ = true; return;
    case 'w': {
      TextBuffer text;
      for (const Warning& warning : profile_->ledger.warnings())
        append_wrapped(text, printable(fmt::format("{}; {}", warning.message, warning.remedy)), 2, 78);
      return show_text(text.empty() ? "There are no warnings." : text.view());
    }
    case 'c': choice_.by_children = !choice_.by_children; break;
    case 'e':
      for (std::size_t tries = profile_->events.size(); tries > 0; --tries) {
        choice_.event = (choice_.event + 1) % profile_->events.size();
        if (const auto& next = profile_->events[choice_.event]; !next.selected.empty() && !next.serves_waits) break;
      }
      break;
    case 't':
    case 'd':
      key == 't' ? toggle(choice_.thread, "tid") : toggle(choice_.binary, "dso");
      grouping_ = 0;
      break;
    case 's': grouping_ = (grouping_ + 1) % 3; break;
    default: return;
  }
  choice_.keys = grouping_ == 0 ? options_.keys : profile::parse_sort_keys(grouping_ == 1 ? "comm,tid" : "dso");
  rows_.show(*all_rows_, *names_, choice_);
  rows_.move(key_home);
}

void Browser::go_back() {
  if (text_) return text_.reset();
  if (!trees_.empty()) return trees_.pop_back();
  (!choice_.search.empty() ? choice_.search : !choice_.binary.empty() ? choice_.binary : choice_.thread).clear();
  rows_.show(*all_rows_, *names_, choice_);
}

std::pair<std::string, std::string> Browser::function() const {
  if (!trees_.empty())
    return {(*profile_)[trees_.back()->frame().name], (*profile_)[(*profile_)[trees_.back()->frame().binary].name]};
  const auto shows = [&](std::string_view name) {
    return std::ranges::count(choice_.keys, name, &profile::SortKey::name) != 0;
  };
  return {shows("symbol") ? rows_.value("symbol") : "", shows("dso") ? rows_.value("dso") : choice_.binary};
}

void Browser::open_tree(profile::CallOrder order) {
  const auto [name, binary] = function();
  const profile::EventSummary& event = profile_->events[choice_.event];
  if (name.empty() || !event.has_stacks) {
    message_ = name.empty() ? "Choose a function first; t and d zoom in to a row's functions"
                            : "There are no stacks; record with -g";
    return;
  }
  profile::Neighbour root;
  std::vector<bool> frames(profile_->catalog.frames.size());
  for (std::size_t index = frames.size(); index-- > 0;) {
    const store::Frame& frame = profile_->catalog.frames[index];
    frames[index] =
        (*profile_)[frame.name] == name && (binary.empty() || (*profile_)[(*profile_)[frame.binary].name] == binary);
    if (frames[index]) root.frame = id_at<store::FrameId>(index);
  }
  root.occurrences = occurrences_of(rows_.groups(), frames);
  for (const profile::Occurrence& one : root.occurrences) root.period += one.period;
  trees_.push_back(std::make_unique<TreePage>(*profile_, *names_, std::move(root), order, event.unfiltered.period));
}

void Browser::open_annotation() {
  const auto [name, binary] = function();
  Output text;
  write_annotation_text(text, annotate_(profile_->events[choice_.event].name, name, binary), options_.full_names);
  if (text.empty()) {
    message_ = "Only a function with a name and samples of its own can be listed";
    return;
  }
  show_text(text.view(), hottest_line(split_lines(text.view())));
  message_ = options_.listed_part;
}

void Browser::show_text(std::string_view text, std::size_t cursor) {
  const auto lines = split_lines(text);
  text_.emplace(std::vector<std::string>{lines.begin(), lines.end()}, cursor);
}

ScreenFrame Browser::draw(std::size_t width, std::size_t height, std::optional<std::size_t> rows) {
  ScreenFrame frame{heading_(*profile_, choice_.event)};
  if (is_in_detail()) frame.lines.resize(1);
  if (!rows && frame.lines.size() > height / 3 + 1) frame.lines.resize(height / 3 + 1);
  std::string zooms;
  for (const auto& [label, text] :
       {std::pair{"thread", &choice_.thread}, {"binary", &choice_.binary}, {"search", &choice_.search}}) {
    if (!text->empty()) zooms += fmt::format("{} {} {}", zooms.empty() ? "Only" : ",", label, printable(*text));
  }
  frame.lines.push_back(zooms);
  if (all_rows_) page().draw(frame, width, rows && !is_in_detail() ? frame.lines.size() + 1 + *rows : height);
  frame.foot = is_typing_          ? "Search: " + printable(choice_.search)
               : !message_.empty() ? message_
               : is_in_detail()    ? " q back   ? keys "
                                   : fmt::format(" q quit   ? keys   < callers   > callees   a source   / search {}",
                                                 options_.more_keys);
  return frame;
}

std::vector<std::string> recording_heading(const profile::Profile& profile, std::size_t event) {
  const profile::EventSummary& shown = profile.events[event];
  std::vector lines{printable(
      fmt::format("{} in {}: {}, {}{}{}", shown.name, profile.source, counted(shown.selected.samples, "sample"),
                  period_text(shown, shown.selected.period), profile.filter.empty() ? "" : ", with ", profile.filter))};
  for (const Warning& warning : profile.ledger.warnings()) lines.push_back("! " + printable(warning.message));
  return lines;
}

}  // namespace hodo::output
