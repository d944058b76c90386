#include "output/report/perf_layout.hpp"

#include <fmt/format.h>

#include <map>

#include "base/core/hash_map.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "output/display_names.hpp"

namespace hodo::output {
namespace {

constexpr std::pair<std::string_view, std::string_view> figure_titles[] = {
    {"overhead", "Overhead"}, {"overhead_children", "Children"}, {"sample", "Samples"}, {"period", "Period"}};

const auto* find_figure(std::string_view field) {
  return std::ranges::find_if(figure_titles, [&](const auto& entry) { return entry.first == field; });
}

class PerfTable {
 public:
  PerfTable(Output& out, const profile::Rows& rows, std::size_t event, const ReportStyle& style,
            const PerfLayout& layout)
      : out_{out},
        all_{rows},
        shown_{rows, event, style},
        keys_{rows.options().keys},
        style_{style},
        layout_{layout},
        names_{rows.profile(), style.full_names} {
    for (const std::string& field : layout.fields) {
      if (field != "overhead_children" || shown_.children) fields_.emplace_back(field);
    }
    for (const store::Frame& frame : rows.profile().catalog.frames) {
      if (const store::Binary& binary = rows.profile()[frame.binary]; binary.is_kernel)
        of_kernel_.insert({frame.name, binary.name});
    }
  }

  void write() {
    if (!layout_.is_quiet) {
      out_.print("# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n", shown_.event.selected.samples,
                 printable(shown_.event.name), shown_.event.selected.period);
    }
    std::vector<const profile::Row*> rows;
    for (const profile::Row& row : shown_.rows) rows.push_back(&row);
    if (layout_.is_hierarchy) return write_level(rows, 0);
    if (shown_.children && key_of("time") == keys_.size())
      std::ranges::stable_sort(rows, std::greater{}, &profile::Row::children_period);
    std::vector<std::vector<std::string>> lines(1);
    for (const std::string_view field : fields_) lines[0].emplace_back(title_of(field));
    for (const profile::Row* row : rows) {
      auto& cells = lines.emplace_back();
      for (const std::string_view field : fields_) cells.push_back(cell(*row, field));
    }
    widths_.resize(fields_.size());
    for (const auto& cells : lines) {
      for (std::size_t index = 0; index < cells.size(); ++index)
        widths_[index] = std::max(widths_[index], display_width(cells[index]));
    }
    if (!layout_.is_quiet) write_line("# ", lines[0]);
    if (!layout_.is_quiet) out_.append("#\n");
    for (std::size_t index = 0; index < rows.size(); ++index) {
      write_line(layout_.separator.empty() ? "  " : "", lines[index + 1]);
      layout_.folded != PerfLayout::Folded::none ? write_folded_stacks(*rows[index]) : write_graph(*rows[index], 12);
    }
  }

 private:
  [[nodiscard]] std::size_t key_of(std::string_view name) const {
    return static_cast<std::size_t>(std::ranges::find(keys_, name, &profile::SortKey::name) - keys_.begin());
  }

  [[nodiscard]] std::string_view title_of(std::string_view field) const {
    if (field == "overhead" && std::ranges::count(fields_, "overhead_children") != 0) return "Self";
    return PerfLayout::is_figure(field) ? find_figure(field)->second
           : field == "dso"             ? "Shared Object"
                                        : keys_[key_of(field)]->title;
  }

  [[nodiscard]] std::string percent(std::uint64_t period) const {
    return fmt::format("{:.2f}%", 100 * shown_.share(period));
  }

  std::string cell(const profile::Row& row, std::string_view field) {
    if (field.starts_with("overhead") && PerfLayout::is_figure(field))
      return percent(field == "overhead" ? row.self.period : row.children_period);
    if (PerfLayout::is_figure(field)) return std::to_string(field == "sample" ? row.self.samples : row.self.period);
    const std::size_t key = key_of(field);
    const std::string& text = names_.of(all_.value(row, key), keys_[key]->names_function);
    if (field != "symbol") return text;
    const std::size_t telling = key_of("dso") < keys_.size() ? key_of("dso") : key;
    return (of_kernel_.contains(all_.value(row, telling)) ? "[k] " : "[.] ") + text;
  }

  void write_line(std::string_view start, std::vector<std::string>& cells) {
    const std::string& separator = layout_.separator;
    out_.append(start);
    for (std::size_t index = 0; index < cells.size(); ++index) {
      std::string& text = cells[index];
      // As in perf, the separator never stands inside a field.
      for (auto at = text.find(separator); !separator.empty() && at != std::string::npos;
           at = text.find(separator, at + 1))
        text[at] = '.';
      const std::size_t padding = separator.empty() ? padding_for(text, widths_[index]) : 0;
      const bool is_figure = PerfLayout::is_figure(fields_[index]);
      out_.fill(is_figure ? padding : 0);
      out_.append(text);
      if (index + 1 == cells.size()) break;
      out_.fill(is_figure ? 0 : padding);
      out_.append(separator.empty() ? "  " : separator);
    }
    out_.append('\n');
    out_.spill();
  }

  /// A call that has all of its parent's weight stays in its column, and any other starts a branch with its share.
  void write_graph(const profile::Row& row, std::size_t margin) {
    const profile::CallTree& calls = row.calls;
    if (calls.empty()) return;
    struct Level {
      std::uint64_t period;
      std::size_t indent;
    };
    const std::vector<bool> followed = profile::find_later_siblings(calls);
    std::string guides(margin, ' ');
    std::vector<Level> levels{{all_.period(row), margin}};
    for (std::size_t index = 0;
         index < (style_.most_calls != 0 ? std::min(style_.most_calls, calls.size()) : calls.size()); ++index) {
      const profile::Call& call = calls[index];
      levels.resize(call.depth + 1);
      const auto [above, indent] = levels.back();
      guides.resize(indent);
      const std::string name = names_.of(all_.profile()[call.frame]);
      if (call.period != above) {
        const double share =
            style_.fractal ? static_cast<double>(call.period) / static_cast<double>(above) : shown_.share(call.period);
        out_.print("{0}|\n{0}{1}--{2:.2f}%--{3}\n", guides, followed[index] ? '|' : ' ', 100 * share, name);
        guides += followed[index] ? "|          " : "           ";
      } else if (call.depth == 0) {
        out_.print("{0}|\n{0}---{1}\n", guides, name);
        guides += "   ";
      } else {
        out_.print("{}{}\n", guides, name);
      }
      levels.push_back({call.period, guides.size()});
      out_.spill();
    }
    out_.append('\n');
  }

  void write_folded_stacks(const profile::Row& row) {
    const profile::CallTree& calls = row.calls;
    std::vector<std::pair<std::uint64_t, std::string>> stacks;
    std::vector<std::size_t> path;
    std::vector<std::uint64_t> ending_here(calls.size());
    for (std::size_t index = 0; index < calls.size(); ++index) {
      path.resize(calls[index].depth);
      ending_here[index] = calls[index].period;
      if (!path.empty()) ending_here[path.back()] -= calls[index].period;
      path.push_back(index);
    }
    const bool counts = layout_.folded == PerfLayout::Folded::count;
    const double least = layout_.least_stack_share *
                         static_cast<double>(counts ? shown_.event.selected.samples : shown_.event.selected.period);
    std::string text;
    for (std::size_t index = 0; index < calls.size(); ++index) {
      path.resize(calls[index].depth);
      text.resize(path.empty() ? 0 : path.back());
      std::string name = names_.of(all_.profile()[calls[index].frame]);
      std::ranges::replace(name, ';', ':');
      text += (path.empty() ? "" : ";") + name;
      path.push_back(text.size());
      if (ending_here[index] != 0 && static_cast<double>(ending_here[index]) >= least)
        stacks.emplace_back(ending_here[index], text);
    }
    std::ranges::stable_sort(stacks, std::greater{}, [](const auto& stack) { return stack.first; });
    for (const auto& [weight, names] : stacks) {
      out_.print("{} {}\n", layout_.folded == PerfLayout::Folded::percent ? percent(weight) : std::to_string(weight),
                 names);
      out_.spill();
    }
  }

  void write_level(const std::vector<const profile::Row*>& rows, std::size_t key) {
    struct Part {
      profile::Row sum;
      std::vector<const profile::Row*> rows;
    };
    std::vector<Part> parts;
    std::map<store::TextId, std::size_t> places;
    for (const profile::Row* row : rows) {
      const auto [place, is_new] = places.try_emplace(all_.value(*row, key), parts.size());
      if (is_new) parts.push_back({{row->group, row->frame_values}});
      parts[place->second].sum.self += row->self;
      parts[place->second].rows.push_back(row);
    }
    if (keys_[key]->name != "time")
      std::ranges::stable_sort(parts, std::greater{}, [](const Part& part) { return part.sum.self.period; });
    for (const auto& [sum, inner] : parts) {
      out_.fill(3 * key);
      for (const std::string_view field : fields_) {
        if (PerfLayout::is_figure(field)) out_.right(cell(sum, field), 11);
      }
      out_.print("  {}\n", cell(sum, keys_[key]->name));
      out_.spill();
      key + 1 < keys_.size() ? write_level(inner, key + 1) : write_graph(*inner.front(), 3 * key + 12);
    }
  }

  Output& out_;
  const profile::Rows& all_;
  const ShownRows shown_;
  const profile::SortKeys& keys_;
  const ReportStyle& style_;
  const PerfLayout& layout_;
  DisplayNames names_;
  std::vector<std::string_view> fields_;
  std::vector<std::size_t> widths_;
  HashSet<store::TextId> of_kernel_;  ///< The names of its functions and modules.
};

}  // namespace

bool PerfLayout::is_figure(std::string_view field) { return find_figure(field) != std::end(figure_titles); }

void write_perf_layout(Output& out, const profile::Rows& rows, const ReportStyle& style, const PerfLayout& layout) {
  for (const auto& [name, value] : style.header) out.print("# {}: {}\n", name, printable(value));
  for (std::size_t event = 0; event < rows.profile().events.size(); ++event) {
    if (rows.profile().events[event].unfiltered.empty()) continue;
    PerfTable{out, rows, event, style, layout}.write();
    out.append('\n');
  }
}

}  // namespace hodo::output
