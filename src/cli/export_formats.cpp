#include "cli/export_formats.hpp"

#include <fmt/format.h>

#include "analysis/aggregate.hpp"
#include "analysis/annotate.hpp"
#include "analysis/slow.hpp"
#include "analysis/tabulate.hpp"
#include "analysis/variances.hpp"
#include "analysis/waits.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/empty_profile.hpp"
#include "cli/leave_to_exit.hpp"
#include "cli/open_database.hpp"
#include "cli/outcome.hpp"
#include "diff/recordings.hpp"
#include "output/counts/openmetrics.hpp"
#include "output/export/firefox.hpp"
#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/perfetto/perfetto.hpp"
#include "output/export/pprof.hpp"
#include "output/html/html.hpp"
#include "profile/simplify.hpp"

namespace hodo::cli {
namespace {

/// A recorder's command line up to the first word that may be the measured program, or with its name after "--".
std::vector<std::string> without_arguments(std::vector<std::string> words) {
  const auto divider = std::ranges::find(words, "--");
  auto end = words.begin() + std::min<std::ptrdiff_t>(2, std::ssize(words));
  while (end != divider && end != words.end() && end->starts_with('-')) ++end;
  const bool names_program = end == divider && words.end() - end > 1;
  if (names_program) end += 2;
  if (end == words.end()) return words;
  words.erase(end, words.end());
  if (!names_program) words.emplace_back("…");
  return words;
}

}  // namespace

/// A recording that is open but not yet scanned, so that each format can say what it needs of it.
struct ExportJob {
  std::unique_ptr<replay::Session> session;
  analysis::Request request;
  const ExportFlags& flags;
  Output& out;

  profile::Profile aggregate() {
    request.joins_core_types = true;
    auto profile = analysis::aggregate(*session, request);
    explain_if_empty(profile.ledger, profile.source);
    if (profile.has_kernel_addresses()) out.keep_private();
    if (!flags.with_arguments) profile.command_line = without_arguments(profile.command_line);
    return profile;
  }

  store::SampleTable tabulate(store::CallSink* traced_calls = nullptr) {
    if (session->recording().may_have_kernel_addresses()) out.keep_private();
    return analysis::tabulate(*session, request.query,
                              {.waits = session->has_waits(), .calls = true, .traced_calls = traced_calls});
  }

  /// For a format that shows one event's stacks under their threads' names.
  profile::Profile aggregate_one_event() {
    request.keys = {profile::sort_key("comm")};
    auto profile = aggregate();
    warn_unless_stacks(profile);
    const auto& shown = profile.events[profile.main_event()];
    std::vector<std::string_view> others;
    for (const auto& event : profile.events) {
      if (&event != &shown && !event.selected.empty()) others.emplace_back(event.name);
    }
    if (!others.empty())
      notice(fmt::format("showing {}; --event chooses another: {}", shown.name, fmt::join(others, ", ")));
    return profile;
  }
};

namespace {

Ledger export_folded(ExportJob& job) {
  const auto profile = job.aggregate_one_event();
  output::write_folded(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_flame_graph(ExportJob& job) {
  const auto profile = job.aggregate_one_event();
  output::write_flame_graph(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_pprof(ExportJob& job) {
  job.request.keys = {profile::sort_key("comm")};
  job.request.query.columns.lines = job.request.query.columns.offsets = true;
  const auto profile = job.aggregate();
  output::write_pprof(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_html(ExportJob& job) {
  job.request.timeline = true;
  auto profile = job.aggregate();
  warn_unless_stacks(profile);
  constexpr std::size_t functions_with_source = 100;
  constexpr std::size_t longest_waits = 100;
  replay::Session& session = *job.session;
  const replay::Query& query = job.request.query;
  output::PageExtras extras;
  if (session.has_waits() && !profile.thread_times.empty())
    extras.waits = analysis::sum_waits(session, {.query = query, .longest = longest_waits});
  if (!session.history().calls().calls().empty()) {
    try {
      extras.slow = analysis::explain_slow_calls(session, {query});
    } catch (const Error& error) {
      notice(fmt::format("the page has no slow calls: {}", error.what()));
    }
  }
  if (!job.flags.earlier.empty()) {
    replay::Query flat = query;
    flat.columns.stacks = false;
    const auto read = [&](const std::string& file) {
      auto side = analysis::aggregate_with_variances(
          file == job.flags.replay.input ? session : *job.flags.replay.open(file), flat);
      if (side.has_kernel_addresses()) job.out.keep_private();
      return side;
    };
    extras.comparison =
        diff::compare_recordings({{job.flags.earlier}, {job.flags.replay.input}}, read, query.filter.event);
    profile.ledger.merge(extras.comparison->ledger);
  }
  // Last, so that functions with no source are no warnings of the other views.
  std::optional<analysis::Annotator> annotator;
  if (job.flags.with_source) extras.source = annotator.emplace(session, query).annotate_heaviest(functions_with_source);
  profile.ledger.merge(extras.source.ledger);
  if (!job.flags.full_detail) simplify(profile, output::page_budget);
  output::write_profile_html(job.out, profile, profile.main_event(), extras);
  return profile.ledger;
}

Ledger export_perfetto(ExportJob& job) {
  const replay::FilterOptions& filter = job.request.query.filter;
  output::perfetto::TraceWriter writer{job.out};
  return writer.finish(job.tabulate(&writer.calls()), !filter.empty() || filter.least_call_ns != 0);
}

Ledger export_firefox(ExportJob& job) {
  auto table = job.tabulate();
  std::vector<const perfdata::Event*> events;
  for (const store::EventTotals& totals : table.account.events) {
    if (!totals.selected.empty() && !totals.event.serves_waits) events.push_back(&totals.event);
  }
  const std::string& name = job.session->recording().name();
  if (events.empty() || !events[0]->has(PERF_SAMPLE_TIME))
    throw Error{fmt::format("cannot export '{}' to firefox", name),
                events.empty() ? "no sample is selected" : "its samples have no times",
                events.empty() ? "'hodo check' shows what it holds" : "record with -T, or export to html"};
  if (std::ranges::any_of(std::span{events}.subspan(1), [](const auto* event) { return !event->is_wait; }))
    notice(fmt::format("showing {}; --event chooses another", events[0]->name));
  output::write_firefox_profile(job.out, table, *events[0], base_name(name));
  Ledger ledger = table.account.ledger;
  leave_to_exit(std::move(table));
  return ledger;
}

Ledger export_sqlite(ExportJob& job) {
  if (job.session->recording().may_have_kernel_addresses()) job.out.keep_private();
  sql::Database database = open_database(*job.session, job.request.query);
  database.write_copy(job.out);
  return database.ledger();
}

constexpr ExportFormat format_table[] = {
    {.name = "html", .endings = ".html .htm", .from_recording = export_html, .from_counts = output::write_counts_html},
    {.name = "flamegraph", .endings = ".svg", .from_recording = export_flame_graph},
    {.name = "folded", .endings = ".folded", .from_recording = export_folded},
    {.name = "pprof", .endings = ".pb.gz .pprof", .is_binary = true, .from_recording = export_pprof},
    {.name = "openmetrics", .endings = ".prom", .from_counts = output::write_openmetrics},
    {.name = "perfetto", .endings = ".pftrace .perfetto-trace", .is_binary = true, .from_recording = export_perfetto},
    {.name = "firefox", .endings = ".profile.json", .from_recording = export_firefox},
    {.name = "sqlite", .endings = ".db .sqlite .sqlite3", .is_binary = true, .from_recording = export_sqlite},
};

}  // namespace

std::span<const ExportFormat> export_formats() { return format_table; }

Ledger export_recording(const ExportFormat& format, const ExportFlags& flags, Output& out) {
  ExportJob job{flags.replay.open(), {flags.replay.query}, flags, out};
  if (flags.min_duration)
    job.request.query.filter.least_call_ns = static_cast<std::uint64_t>(flags.min_duration->count());
  Ledger ledger = format.from_recording(job);
  leave_to_exit(std::move(job.session));
  return ledger;
}

}  // namespace hodo::cli
