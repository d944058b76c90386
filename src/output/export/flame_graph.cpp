#include "output/export/flame_graph.hpp"

#include <algorithm>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "output/display_names.hpp"
#include "output/html/embedded_files.hpp"
#include "output/html/packed.hpp"

namespace hodo::output {
namespace {

using store::FrameKind;
using store::NodeId;

// flame_svg.js lays boxes out again when it zooms, and repeats the first four.
constexpr double image_width = 1200;
constexpr double image_margin = 10;
constexpr double letter_width = 6.7;
constexpr double label_inset = 3;
constexpr double graph_width = image_width - 2 * image_margin;
constexpr double narrowest_box = 0.2;
/// Past this, narrow boxes are left out: a browser takes seconds over more.
constexpr std::size_t most_bytes_of_boxes = 3'000'000;
constexpr std::size_t row_height = 16;
/// A graph with more levels hangs from its root, since one that stood would open on the tips of its towers.
constexpr std::size_t most_standing_levels = 40;
constexpr std::size_t letters_per_line = 175;
constexpr std::uint32_t neutral_rgb = 0xc9ced6;

/// Between two colours, at a point that follows from the name, so that a function looks the same in every graph.
std::uint32_t shade_of(std::string_view name, std::uint32_t from, std::uint32_t to) {
  const auto point = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name) % 256);
  std::uint32_t rgb = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    rgb |= ((from >> shift & 255) * (255 - point) + (to >> shift & 255) * point) / 255 << shift;
  }
  return rgb;
}

FlamePaint paint_by_kind(const profile::Profile& profile, const profile::Group& group, NodeId node) {
  if (node == store::root_node) return {neutral_rgb, ""};
  const auto& frame = profile[group.stacks[node].frame];
  const auto& name = profile[frame.name];
  if (frame.kind == FrameKind::marker) return {neutral_rgb, ""};
  if (frame.kind == FrameKind::inlined) return {shade_of(name, 0xe8cb8a, 0xebe09b), "inlined"};
  if (profile[frame.binary].is_kernel) return {shade_of(name, 0x98d2eb, 0x98b1eb), ""};
  return {shade_of(name, 0xf39586, 0xf3c486), ""};
}

struct FlameBox {
  const profile::Group* group = nullptr;  ///< Null for the box that stands for everything.
  NodeId node{};
  std::size_t level = 0;
  std::uint64_t start = 0;
  std::uint64_t period = 0;
};

std::vector<FlameBox> lay_out_boxes(const profile::Profile& profile, std::size_t event, double narrowest) {
  const auto whole = profile.events[event].selected.period;
  const double least = std::max(1.0, static_cast<double>(whole) * narrowest / graph_width);
  const std::size_t group_levels = profile.group_keys.empty() ? 0 : 1;
  std::vector<FlameBox> boxes{{nullptr, {}, 0, 0, whole}};
  std::vector<std::uint64_t> next_start{0};
  for (const auto& group : profile.groups) {
    if (group.event != event) continue;
    for (auto id = store::root_node; raw(id) < group.stacks.size();) {
      const auto& node = group.stacks[id];
      const auto start = next_start[node.depth];
      next_start.resize(node.depth + 1);
      next_start.back() += node.total_period;
      next_start.push_back(start);
      const bool visible = static_cast<double>(node.total_period) >= least;
      if (const auto level = node.depth + group_levels; visible && level > 0) {
        boxes.push_back({&group, id, level, start, node.total_period});
      }
      id = visible ? NodeId{raw(id) + 1} : node.end;
    }
  }
  return boxes;
}

class FlameWriter {
 public:
  FlameWriter(Output& out, const profile::Profile& profile, std::size_t event, const FlameStyle& style)
      : out_{out}, profile_{profile}, event_{event}, style_{style}, names_{profile, false} {}

  void write() {
    auto boxes = lay_out_boxes(profile_, event_, narrowest_box);
    for (double narrowest = narrowest_box; bytes_of(boxes) > most_bytes_of_boxes && narrowest < letter_width;)
      boxes = lay_out_boxes(profile_, event_, narrowest *= 1.25);
    const auto notes = heading_notes();
    std::size_t levels = 0;
    for (const auto& box : boxes) levels = std::max(levels, box.level + 1);
    hangs_ = levels > most_standing_levels;
    ceiling_ = 44 + (notes.size() + (hangs_ ? 1 : 0)) * row_height;
    floor_ = ceiling_ + levels * row_height;
    const auto height = floor_ + 28;

    out_.print(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-size="11")"
               R"( font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<style>#boxes g, .control {{ cursor: pointer }} #boxes g:hover rect {{ stroke: #000; stroke-width: .6 }})"
               R"( .control {{ fill: #2460d8; text-anchor: end }} .match rect {{ fill: #d58cf5 }}</style>
<rect width="100%" height="100%" fill="#fff"/>
)",
               image_width, height);
    write_text(24, R"(font-size="16" font-weight="bold")",
               fit_width(style_.title.empty() ? profile_.source : style_.title, 90));
    out_.print(R"(<text id="search" class="control" x="{}" y="24">Search (/)</text>)"
               "\n",
               image_width - image_margin);
    for (std::size_t line = 0; line < notes.size(); ++line) {
      write_text(44 + line * row_height, line < 2 ? R"(fill="#5d6879")" : R"(fill="#855200")", notes[line]);
    }
    write_text(hangs_ ? ceiling_ - 10 : floor_ + 16, R"(id="details")", " ");
    out_.append("<g id=\"boxes\">\n");
    for (const auto& box : boxes) write_box(box);
    out_.append("</g>\n");
    write_tree();
    out_.print("<script><![CDATA[\n{}{}]]></script>\n</svg>\n", embedded_file("packed.js"),
               embedded_file("flame_svg.js"));
  }

 private:
  [[nodiscard]] std::size_t bytes_of(const std::vector<FlameBox>& boxes) const {
    constexpr std::size_t markup = 170;
    std::size_t bytes = boxes.size() * markup;
    for (const FlameBox& box : boxes) {
      if (box.node != store::root_node) bytes += profile_.name(box.group->stacks[box.node].frame).size() * 5 / 4;
    }
    return bytes;
  }

  /// Two lines that say what is shown, then the ledger.
  [[nodiscard]] std::vector<std::string> heading_notes() const {
    const auto& event = profile_.events[event_];
    auto shown = fmt::format("{}: {}, {}", event.name, counted(event.selected.samples, "sample"),
                             period_text(event, event.selected.period));
    if (event.selected != event.unfiltered)
      shown += fmt::format(", filtered from {} by {}", period_text(event, event.unfiltered.period), profile_.filter);
    const char* lead = ". Not shown: ";
    for (const auto& other : profile_.events) {
      if (&other != &event && !other.unfiltered.empty()) shown += std::exchange(lead, ", ") + other.name;
    }
    const auto legend = style_.paint ? style_.legend : "Orange is user code, yellow is inlined, blue is the kernel.";
    std::vector<std::string> notes{fit_width(shown, letters_per_line), legend + " Click a box to zoom."};
    for (const auto& warning : profile_.ledger.warnings()) {
      TextBuffer wrapped;
      const auto remedy = warning.remedy.empty() ? "" : " Remedy: " + warning.remedy;
      append_wrapped(wrapped, printable(fmt::format("Warning [{}]: {}.{}", warning.code, warning.message, remedy)), 0,
                     letters_per_line);
      for (const auto line : split(wrapped.view(), "\n")) notes.emplace_back(line);
    }
    return notes;
  }

  /// For searching: a line for each name, and every node's name, depth and period where they are not the expected.
  void write_tree() {
    const FrameNumbers numbered{profile_};
    const std::uint32_t group_levels = profile_.group_keys.empty() ? 0 : 1;
    std::vector<std::string> labels;
    TextBuffer nodes;
    std::uint64_t count = 0;
    std::uint32_t last_depth = 0;
    std::uint64_t last_period = 0;
    const auto add = [&](std::size_t name, std::uint32_t depth, std::uint64_t period) {
      const std::uint32_t levels_up = std::exchange(last_depth, depth) + 1 - depth;
      const bool states_period = std::exchange(last_period, period) != period;
      append_packed(nodes, name * 4 + (states_period ? 2 : 0) + (levels_up > 0 ? 1 : 0));
      if (levels_up > 0) append_packed(nodes, levels_up);
      if (states_period) append_packed(nodes, period);
      ++count;
    };
    for (const auto& group : profile_.groups) {
      if (group.event != event_) continue;
      if (group_levels > 0) add(numbered.frames.size() + labels.size(), 1, group.stacks[store::root_node].total_period);
      labels.push_back(profile_.label(group));
      group.stacks.for_each_node([&](NodeId, const store::StackTree::Node& node) {
        add(numbered.numbers[raw(node.frame)], node.depth + group_levels, node.total_period);
      });
    }
    out_.append(R"(<metadata id="tree" data-nodes=")");
    append_packed(out_, profile_.events[event_].unfiltered.period);
    append_packed(out_, count);
    out_.write(nodes.view());
    out_.append("\">");
    const auto write_name = [&](const std::string& name) {
      append_xml_text(out_, name.find('\n') == std::string::npos ? name : printable(name));
      out_.append('\n');
    };
    for (const store::FrameId frame : numbered.frames) write_name(profile_.name(frame));
    std::ranges::for_each(labels, write_name);
    out_.append("</metadata>\n");
  }

  void write_text(std::size_t y, std::string_view attributes, std::string_view text) {
    out_.print(R"(<text x="{}" y="{}" {}>)", image_margin, y, attributes);
    append_xml_text(out_, text);
    out_.append("</text>\n");
  }

  void write_box(const FlameBox& box) {
    const auto& event = profile_.events[event_];
    const double whole = static_cast<double>(std::max<std::uint64_t>(1, event.selected.period));
    const double x = image_margin + graph_width * static_cast<double>(box.start) / whole;
    const double width = graph_width * static_cast<double>(box.period) / whole;
    const auto y = hangs_ ? ceiling_ + box.level * row_height : floor_ - (box.level + 1) * row_height;

    const auto* frame = box.node == store::root_node ? nullptr : &profile_[box.group->stacks[box.node].frame];
    const auto name = frame ? profile_[frame->name] : box.group ? profile_.label(*box.group) : "all";
    const auto& label = frame ? names_.of(*frame) : name;
    FlamePaint paint{neutral_rgb, ""};
    if (box.group)
      paint = style_.paint ? style_.paint(*box.group, box.node) : paint_by_kind(profile_, *box.group, box.node);

    out_.append("<g data-label=\"");
    append_xml_text(out_, label);
    out_.append("\"><title>");
    append_xml_text(out_, name);
    out_.print(" ({} {}, {})", with_commas(box.period), event.counts_nanoseconds ? "ns" : "events",
               percent_text(box.period, event.unfiltered.period));
    if (!paint.note.empty()) append_xml_text(out_, " " + paint.note);
    out_.print(R"(</title><rect x="{:.3f}" y="{}" width="{:.3f}" height="{}" fill="#{:06x}"/>)", x, y, width,
               row_height - 1, paint.rgb);
    if (const double room = (width - 2 * label_inset) / letter_width; room >= 3) {
      out_.print(R"(<text x="{:.1f}" y="{}">)", x + label_inset, y + row_height - 5);
      append_xml_text(out_, fit_width(label, static_cast<std::size_t>(room)));
      out_.append("</text>");
    }
    out_.append("</g>\n");
    out_.spill();
  }

  Output& out_;
  const profile::Profile& profile_;
  std::size_t event_;
  const FlameStyle& style_;
  DisplayNames names_;
  std::size_t ceiling_ = 0;
  std::size_t floor_ = 0;
  bool hangs_ = false;
};

}  // namespace

void write_flame_graph(Output& out, const profile::Profile& profile, std::size_t event, const FlameStyle& style) {
  FlameWriter{out, profile, event, style}.write();
}

}  // namespace hodo::output
