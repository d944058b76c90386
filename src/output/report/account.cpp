#include "output/report/account.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {
namespace {

struct AccountFigure {
  std::string_view key;
  std::string_view label;
  std::uint64_t value = 0;
};

std::vector<AccountFigure> figures_of(const perfdata::Recording& recording, const store::Account& account) {
  const auto& index = recording.index();
  const auto& tally = account.tally;
  return {
      {"samples", "Samples", account.total.samples},
      {"total_period", "Total period", account.total.period},
      {"duration_ns", "Nanoseconds from first sample to last", index.last_sample_time - index.first_sample_time},
      {"total_records", "Records", account.total_records},
      {"unknown_records", "Records of unknown type", account.unknown_records},
      {"lost", "Samples lost (judging by the next two)", account.lost},
      {"lost_events", "  by LOST records", account.lost_events},
      {"lost_samples", "  by LOST_SAMPLES records", account.lost_samples},
      {"lost_chunks", "Times the buffer was full", index.count(PERF_RECORD_LOST)},
      {"throttles", "Times sampling was throttled", index.count(PERF_RECORD_THROTTLE)},
      {"throttled_ns", "Nanoseconds throttled", account.throttled_ns},
      {"recording_cost_ns", "Nanoseconds spent on recording waits", account.recording_cost_ns.value_or(0)},
      {"aux_lost", "Trace buffers truncated", account.aux_truncated},
      {"aux_partial", "Trace buffers with gaps", account.aux_partial},
      {"aux_collisions", "Trace buffers with collisions", account.aux_collisions},
      {"auxtrace_errors", "Trace errors stored in the file", account.trace_errors},
      {"unknown_ids", "Samples of no known event", tally.unknown_ids},
      {"invalid_chains", "Samples with an invalid call chain", tally.invalid_chains.samples},
      {"invalid_chains_period", "  their period", tally.invalid_chains.period},
      {"malformed_samples", "Samples shorter than their fields", tally.malformed},
      {"unprocessable_samples", "Samples from a guest", tally.unprocessable},
      {"proc_map_timeouts", "Lists of mappings cut short", account.map_timeouts},
      {"out_of_order", "Samples written out of order", index.out_of_order},
      {"inferred_stacks", "Stacks with inferred frames", tally.all_stacks().inferred},
  };
}

std::vector<std::pair<std::string, std::uint64_t>> record_counts(const perfdata::Index& index, bool with_unknown) {
  std::vector<std::pair<std::string, std::uint64_t>> counts;
  counts.reserve(index.counts.size());
  for (const auto& [type, count] : index.counts) counts.emplace_back(perfdata::record_name(type), count);
  if (!with_unknown) return counts;
  for (const auto& [type, count] : index.unknown_counts) counts.emplace_back(fmt::format("type {}", type), count);
  return counts;
}

/// Of the event in which it is largest.
std::string worst_share_text(const store::Unresolved& entry, const store::Account& account) {
  double worst = 0;
  for (std::size_t event = 0; event < entry.samples_by_event.size(); ++event) {
    const auto& totals = account.events[event];
    if (totals.read.samples == 0 || totals.event.serves_waits) continue;
    worst =
        std::max(worst, static_cast<double>(entry.samples_by_event[event]) / static_cast<double>(totals.read.samples));
  }
  return fmt::format("{:.2f}%", 100 * worst);
}

Table books_table(const store::Account& account) {
  constexpr auto right = Table::Align::right;
  constexpr std::size_t most_commands = 10;
  Table table{{{"Books"}, {"Measured", right}, {"Sampled", right}, {"Unexplained", right}, {"Share", right}}};
  const auto add = [&](std::string name, std::uint64_t measured, std::uint64_t sampled) {
    const std::string sign = sampled > measured ? "-" : "";
    const std::uint64_t difference = std::max(measured, sampled) - std::min(measured, sampled);
    table.add_row({std::move(name), with_commas(measured), with_commas(sampled), sign + with_commas(difference),
                   sign + percent_text(difference, measured)});
  };
  for (const store::Book& book : account.books) {
    add(account.events[raw(book.event)].event.name, book.measured, book.sampled);
    if (book.commands.size() < 2) continue;
    for (const auto& command : std::span{book.commands}.first(std::min(book.commands.size(), most_commands)))
      add("  " + command.name, command.sampled + command.missing, command.sampled);
  }
  return table;
}

void write_books(JsonWriter& json, const store::Account& account) {
  json.begin_array("books");
  for (const store::Book& book : account.books) {
    json.begin_object().field("event", account.events[raw(book.event)].event.name);
    json.field("measured", book.measured).field("sampled", book.sampled).field("unexplained", book.unexplained());
    json.field("in_kernel", book.in_kernel).field("shown", book.is_shown).begin_array("commands");
    for (const auto& command : book.commands) {
      json.begin_object().field("comm", command.name).field("measured", command.sampled + command.missing);
      json.field("sampled", command.sampled).field("unexplained", command.missing).end();
    }
    json.end().end();
  }
  json.end();
}

void write_section(Output& out, const Table& table) {
  if (table.empty()) return;
  out.append('\n');
  table.write_text(out, out.terminal_width());
}

}  // namespace

void write_account_text(Output& out, const perfdata::Recording& recording, const store::Account& account) {
  constexpr auto right = Table::Align::right;
  const auto& warnings = account.ledger.warnings();
  out.print("{}: {}, {}\n", printable(recording.name()), account.complete ? "complete" : "PARTIAL",
            warnings.empty() ? "no warnings" : counted(warnings.size(), "warning"));

  Table events{{{"Event"}, {"Samples", right}, {"Period", right}}};
  for (const auto& totals : account.events) {
    events.add_row({totals.event.name, with_commas(totals.read.samples), with_commas(totals.read.period)});
  }
  write_section(out, events);
  write_section(out, books_table(account));

  Table records{{{"Record"}, {"Count", right}, {"Share", right}}};
  for (const auto& [name, count] : record_counts(recording.index(), true)) {
    records.add_row({name, with_commas(count), percent_text(count, account.total_records)});
  }
  write_section(out, records);

  Table figures{{{"Ledger"}, {"", right}}};
  for (const auto& figure : figures_of(recording, account))
    figures.add_row({std::string{figure.label}, with_commas(figure.value)});
  figures.add_row({"Kernel left out", account.kernel_excluded ? "yes" : "no"});
  write_section(out, figures);

  Table unresolved{{{"Unresolved in"}, {"Samples", right}, {"Share", right}, {"Because"}}};
  for (const auto& entry : account.unresolved) {
    unresolved.add_row(
        {entry.path, with_commas(entry.weight.samples), worst_share_text(entry, account), std::string{entry.cause}});
  }
  write_section(out, unresolved);

  const auto ends = account.tally.all_stacks().ends;
  Table stacks{{{"Stacks"}, {"Count", right}, {"Share", right}}};
  for (std::size_t i = 0; i < ends.size(); ++i) {
    if (ends[i] == 0) continue;
    stacks.add_row({i == 0 ? "whole" : fmt::format("truncated: {}", text_of(id_at<store::StackEnd>(i)).cause),
                    with_commas(ends[i]), percent_text(ends[i], std::accumulate(ends.begin(), ends.end(), 0ULL))});
  }
  write_section(out, stacks);

  for (const auto& warning : warnings) {
    out.append("\nwarning: ");
    append_wrapped(out, printable(fmt::format("{} [{}]", warning.message, warning.code)), 9, out.terminal_width());
    out.append(" remedy: ");
    append_wrapped(out, printable(warning.remedy), 9, out.terminal_width());
  }
}

void write_account_json(Output& out, const perfdata::Recording& recording, const store::Account& account) {
  JsonWriter json{out};
  json.begin_result().field("complete", account.complete).field("unfinished", recording.unfinished());
  json.begin_object("records");
  for (const auto& [name, count] : record_counts(recording.index(), false)) json.field(name, count);
  json.end().begin_object("unknown_record_types");
  for (const auto& [type, count] : recording.index().unknown_counts) json.field(std::to_string(type), count);
  json.end();
  for (const auto& figure : figures_of(recording, account)) json.field(figure.key, figure.value);
  write_books(json, account);
  json.field("kernel_excluded", account.kernel_excluded).begin_array("events");
  for (const auto& totals : account.events) {
    json.begin_object()
        .field("name", totals.event.name)
        .field("samples", totals.read.samples)
        .field("period", totals.read.period)
        .end();
  }
  json.end().begin_array("unresolved");
  for (const auto& entry : account.unresolved) {
    json.begin_object().field("dso", entry.name).field("path", entry.path);
    json.field("samples", entry.weight.samples).field("period", entry.weight.period);
    json.field("cause", entry.cause).field("remedy", entry.remedy).end();
  }
  json.end().begin_object("stacks");
  for (std::size_t i = 0; i < store::stack_end_count; ++i) {
    json.field(text_of(id_at<store::StackEnd>(i)).key, account.tally.all_stacks().ends[i]);
  }
  json.end().begin_array("damage");
  for (const auto& damage : recording.damage()) {
    json.begin_object().field("offset", damage.offset).field("size", damage.size).field("cause", damage.cause).end();
  }
  json.end().end_result(account.ledger);
}

void write_account_csv(Output& out, const perfdata::Recording& recording, const store::Account& account) {
  Table table{{{"kind"}, {"name"}, {"value"}}};
  const auto add = [&](const char* kind, std::string_view name, std::uint64_t value) {
    table.add_row({kind, std::string{name}, std::to_string(value)});
  };
  add("figure", "complete", account.complete ? 1 : 0);
  for (const auto& figure : figures_of(recording, account)) add("figure", figure.key, figure.value);
  for (const auto& [name, count] : record_counts(recording.index(), true)) add("records", name, count);
  for (const store::Book& book : account.books) {
    const std::string& event = account.events[raw(book.event)].event.name;
    add("measured", event, book.measured);
    add("sampled", event, book.sampled);
    table.add_row({"unexplained", event, std::to_string(book.unexplained())});
  }
  for (const auto& entry : account.unresolved) add("unresolved", entry.path, entry.weight.samples);
  for (std::size_t i = 0; i < store::stack_end_count; ++i) {
    add("stacks", text_of(id_at<store::StackEnd>(i)).key, account.tally.all_stacks().ends[i]);
  }
  table.write_csv(out);
}

}  // namespace hodo::output
