#include "output/counts/verification.hpp"

#include <cmath>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {
namespace {

std::string_view kind_of_check(const counting::Check& check) { return check.is_group ? "group" : "event"; }

std::string figure_text(double value) {
  return value >= 1000 ? with_commas(static_cast<std::uint64_t>(std::round(value))) : fmt::format("{:.3g}", value);
}

}  // namespace

void write_verification_text(Output& out, const counting::Verification& verification) {
  constexpr std::size_t verdict_width = 13;
  constexpr std::size_t subject_width = 18;
  std::string_view core_type;
  for (const counting::Check& check : verification.checks) {
    if (std::exchange(core_type, check.core_type) != check.core_type) out.print("On {}:\n", printable(check.core_type));
    out.print("{:<{}}{:<{}}", verdict_name(check.verdict()), verdict_width,
              fmt::format("{} {}", check.is_group ? "-M" : "-e", check.subject), subject_width);
    const auto detail = check.measured
                            ? fmt::format("{:+.2f}%: {} {}, for {}", 100 * check.error().value_or(0),
                                          figure_text(*check.measured), check.figure, figure_text(check.expected))
                            : printable(check.reason);
    append_wrapped(out, detail, verdict_width + subject_width, out.terminal_width());
  }
}

void write_verification_json(Output& out, const counting::Verification& verification) {
  JsonWriter json{out};
  json.begin_result().begin_array("checks");
  for (const counting::Check& check : verification.checks) {
    json.begin_object().field("name", check.subject).field("kind", kind_of_check(check));
    json.field("core_type", check.core_type).field("figure", check.figure);
    json.field("verdict", verdict_name(check.verdict())).field("expected", check.expected);
    json.field("measured", check.measured).field("error", check.error()).field("tolerance", check.tolerance);
    json.field("reason", check.reason).end();
  }
  json.end().end_result(verification.ledger);
}

void write_verification_csv(Output& out, const counting::Verification& verification) {
  const auto number = [](std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; };
  Table table{{{"name"},
               {"kind"},
               {"core_type"},
               {"figure"},
               {"verdict"},
               {"expected"},
               {"measured"},
               {"error"},
               {"tolerance"},
               {"reason"}}};
  for (const counting::Check& check : verification.checks) {
    table.add_row({check.subject, std::string{kind_of_check(check)}, check.core_type, check.figure,
                   std::string{verdict_name(check.verdict())}, number(check.expected), number(check.measured),
                   number(check.error()), number(check.tolerance), check.reason});
  }
  table.write_csv(out);
}

}  // namespace hodo::output
