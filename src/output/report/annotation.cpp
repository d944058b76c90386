#include "output/report/annotation.hpp"

#include <fmt/format.h>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "output/ink.hpp"
#include "output/or_null.hpp"
#include "profile/profile.hpp"
#include "symbols/names.hpp"

namespace hodo::output {
namespace {

using profile::AnnotatedFunction;

double share_of_function(const Weight& part, const AnnotatedFunction& function) {
  return function.weight.period == 0 ? 0
                                     : static_cast<double>(part.period) / static_cast<double>(function.weight.period);
}

double error_in_function(const Weight& part, const AnnotatedFunction& function) {
  return profile::sampling_error(share_of_function(part, function), static_cast<double>(function.weight.samples));
}

std::string position_text(const symbols::SourceLine& position) {
  return position.file.empty() ? "??:0" : fmt::format("{}:{}", base_name(position.file), position.line);
}

class AnnotationText {
 public:
  AnnotationText(Output& out, bool full_names)
      : out_{out}, full_names_{full_names}, width_{out.terminal_width()}, colour_{out.wants_colour()} {}

  void write(const profile::AnnotatedEvent& event, const AnnotatedFunction& function) {
    if (std::exchange(has_written_, true)) out_.append('\n');
    line(fmt::format("{} in {}", name_text(function.name), function.module), bold_ink);
    line(fmt::format("{} of {}, {} of all. The shares below are of this function.",
                     counted(function.weight.samples, "sample"), event.name,
                     percent_text(function.weight.period, event.weight.period)));
    if (!function.lines.empty()) write_lines(function);
    write_instructions(function);
    out_.spill();
  }

 private:
  [[nodiscard]] std::string name_text(std::string_view name) const {
    return full_names_ ? std::string{name} : symbols::shorten(name);
  }

  void line(std::string_view text, std::string_view style = {}) {
    const auto safe = printable(text);
    const bool is_styled = colour_ && !style.empty();
    out_.print("{}{}{}\n", is_styled ? style : "", width_ != 0 ? fit_width(safe, width_) : safe,
               is_styled ? plain_ink : "");
  }

  static std::string without_tabs(std::string_view source) {
    std::string text{source};
    std::replace(text.begin(), text.end(), '\t', ' ');
    return text;
  }

  void write_lines(const AnnotatedFunction& function) {
    constexpr auto right = Table::Align::right;
    Table table{{{"Share", right}, {"Error", right}, {"Samples", right}, {"Line"}, {"Source"}}};
    for (const auto& [position, source, weight] : function.lines) {
      table.add_row({percent_text(weight.period, function.weight.period),
                     fmt::format("±{:.2f}", 100 * error_in_function(weight, function)), with_commas(weight.samples),
                     position_text(position), without_tabs(source)});
    }
    out_.append('\n');
    table.write_text(out_, width_);
  }

  void write_instructions(const AnnotatedFunction& function) {
    const auto address_width =
        std::max<std::size_t>(7, fmt::formatted_size("{:x}", function.instructions.back().address));
    const auto row = [&](std::string_view share, std::string_view samples, std::string_view address,
                         std::string_view text) {
      return fmt::format("{:>7} {:>9}  {:>{}}  {}", share, samples, address, address_width, text);
    };
    out_.append('\n');
    line(row("Share", "Samples", "Address", "Instruction"));
    symbols::SourceLine shown;
    for (const auto& instruction : function.instructions) {
      if (std::exchange(shown, instruction.position) != instruction.position) {
        const auto inlined = instruction.call_site.file.empty()
                                 ? ""
                                 : fmt::format(" (inlined at {})", position_text(instruction.call_site));
        line(row("", "", "",
                 trim(fmt::format("# {}{}  {}", position_text(shown), inlined, without_tabs(instruction.source)))),
             faint_ink);
      }
      const auto& weight = instruction.weight;
      auto text =
          instruction.text.empty() ? fmt::format("+{:#x}", instruction.address - function.start) : instruction.text;
      if (!instruction.target.empty()) text += fmt::format(" <{}>", name_text(instruction.target));
      line(row(weight.samples != 0 ? percent_text(weight.period, function.weight.period) : "",
               weight.samples != 0 ? with_commas(weight.samples) : "", fmt::format("{:x}", instruction.address), text),
           share_of_function(weight, function) >= hot_share ? hot_ink : "");
    }
  }

  Output& out_;
  bool full_names_;
  std::size_t width_;
  bool colour_;
  bool has_written_ = false;
};

void write_place_json(JsonWriter& json, const symbols::SourceLine& position, const Weight& weight,
                      const AnnotatedFunction& function) {
  json.field("file", text_or_null(position.file)).field("line", position.line);
  json.field("samples", weight.samples).field("period", weight.period);
  json.field("share", share_of_function(weight, function)).field("error", error_in_function(weight, function));
}

void write_function_json(JsonWriter& json, const AnnotatedFunction& function) {
  json.begin_object().field("symbol", function.name).field("dso", function.module);
  json.field("samples", function.weight.samples).field("period", function.weight.period);
  json.begin_array("lines");
  for (const auto& line : function.lines) {
    write_place_json(json.begin_object(), line.position, line.weight, function);
    json.field("source", text_or_null(line.source)).end();
  }
  json.end().begin_array("instructions");
  for (const auto& instruction : function.instructions) {
    json.begin_object()
        .field("address", fmt::format("{:#x}", instruction.address))
        .field("offset", instruction.address - function.start);
    json.field("text", text_or_null(instruction.text)).field("target", text_or_null(instruction.target));
    write_place_json(json, instruction.position, instruction.weight, function);
    json.end();
  }
  json.end().end();
}

}  // namespace

void write_annotation_text(Output& out, const profile::Annotation& annotation, bool full_names) {
  AnnotationText text{out, full_names};
  for (const auto& event : annotation.events) {
    for (const auto& function : event.functions) text.write(event, function);
  }
}

void write_annotation_json(Output& out, const profile::Annotation& annotation) {
  constexpr std::size_t depth_of_rows = 6;
  JsonWriter json{out, depth_of_rows};
  json.begin_result().begin_array("events");
  for (const auto& event : annotation.events) {
    json.begin_object()
        .field("name", event.name)
        .field("samples", event.weight.samples)
        .field("period", event.weight.period);
    json.begin_array("functions");
    for (const auto& function : event.functions) write_function_json(json, function);
    json.end().end();
  }
  json.end().end_result(annotation.ledger);
}

void write_annotation_csv(Output& out, const profile::Annotation& annotation) {
  Table table{
      {{"event"}, {"symbol"}, {"dso"}, {"address"}, {"instruction"}, {"file"}, {"line"}, {"samples"}, {"period"}}};
  for (const auto& event : annotation.events) {
    for (const auto& function : event.functions) {
      for (const auto& instruction : function.instructions) {
        table.add_row({std::string{event.name}, std::string{function.name}, std::string{function.module},
                       fmt::format("{:#x}", instruction.address), instruction.text,
                       std::string{instruction.position.file}, std::to_string(instruction.position.line),
                       std::to_string(instruction.weight.samples), std::to_string(instruction.weight.period)});
      }
    }
  }
  table.write_csv(out);
}

}  // namespace hodo::output
