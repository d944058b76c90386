#include "output/report/merged_profile.hpp"

#include <fmt/core.h>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "results/result_json.hpp"

namespace hodo::output {
namespace {

const std::string& binary_of(const profile::Profile& profile, store::FrameId frame) {
  return profile[profile[profile[frame].binary].name];
}

std::vector<std::string> merged_row(const profile::EventSummary& event, std::uint64_t period,
                                    const results::Spread& ranks, const std::string& symbol,
                                    const std::string& binary) {
  const auto amount = [&](double value) {
    return event.counts_nanoseconds ? duration_text(value) : with_commas(static_cast<std::uint64_t>(value));
  };
  return {percent_text(period, event.selected.period),
          amount(ranks.min),
          amount(ranks.mean()),
          amount(ranks.max),
          std::to_string(ranks.max_at),
          fmt::format("{:.1f}%", 100 * ranks.imbalance().value_or(0)),
          symbol,
          binary};
}

}  // namespace

void write_merged_profile_text(Output& out, const merge::MergedProfile& merged, std::size_t most_rows) {
  const profile::Profile& profile = merged.profile;
  for (std::size_t index = 0; index < merged.events.size(); ++index) {
    const profile::EventSummary& event = profile.events[merged.events[index].event];
    const auto& functions = merged.events[index].functions;
    out.print("{}{}: {} in {}, {}\n\n", index > 0 ? "\n" : "", printable(event.name),
              counted(event.selected.samples, "sample"), counted(merged.summary.ranks.size(), "rank"),
              period_text(event, event.selected.period));
    constexpr auto right = Table::Align::right;
    Table table{{{"Self", right},
                 {"Min", right},
                 {"Mean", right},
                 {"Max", right},
                 {"at rank", right},
                 {"Imbalance", right},
                 {"Symbol"},
                 {"Binary"}}};
    table.add_row(merged_row(event, event.selected.period, merged.events[index].periods, "(all)", ""));
    const std::size_t shown = most_rows == 0 ? functions.size() : std::min(most_rows, functions.size());
    for (const auto& function : std::span{functions}.first(shown)) {
      table.add_row(merged_row(event, function.self.period, function.periods, profile.name(function.frame),
                               binary_of(profile, function.frame)));
    }
    table.write_text(out, out.terminal_width());
    if (shown < functions.size())
      out.print("... and {}; --rows 0 shows all\n", counted(functions.size() - shown, "lighter function"));
  }
}

void write_merged_profile_json(Output& out, const merge::MergedProfile& merged) {
  const profile::Profile& profile = merged.profile;
  JsonWriter json{out, 4};
  json.begin_result().begin_array("events");
  for (std::size_t index = 0; index < merged.events.size(); ++index) {
    const profile::EventSummary& event = profile.events[merged.events[index].event];
    json.begin_object().field("name", event.name);
    json.field("samples", event.selected.samples).field("period", event.selected.period);
    results::write_spreads(json, {merged.events[index].periods});
    json.begin_array("rows");
    for (const auto& function : merged.events[index].functions) {
      json.begin_object()
          .field("symbol", profile.name(function.frame))
          .field("dso", binary_of(profile, function.frame));
      json.field("samples", function.self.samples).field("period", function.self.period);
      results::write_spreads(json, {function.periods});
      json.end();
      out.spill();
    }
    json.end().end();
  }
  json.end();
  results::write_merge_summary(json, merged.summary);
  json.end_result(profile.ledger);
}

void write_merged_profile_csv(Output& out, const merge::MergedProfile& merged) {
  const profile::Profile& profile = merged.profile;
  out.append("event,dso,symbol,samples,period,min,min_at,max,max_at,mean,imbalance\n");
  for (std::size_t index = 0; index < merged.events.size(); ++index) {
    for (const auto& [frame, self, ranks] : merged.events[index].functions) {
      for (const std::string* name :
           {&profile.events[merged.events[index].event].name, &binary_of(profile, frame), &profile.name(frame)}) {
        append_csv_field(out, *name);
        out.append(',');
      }
      out.print("{},{},{:.0f},{},{:.0f},{},{},{}\n", self.samples, self.period, ranks.min, ranks.min_at, ranks.max,
                ranks.max_at, ranks.mean(), ranks.imbalance().value_or(0));
      out.spill();
    }
  }
}

}  // namespace hodo::output
