// Whatever opens as a recording must also be summed and written in every format. Its size picks the format.
#include <array>

#include "analysis/aggregate.hpp"
#include "analysis/tabulate.hpp"
#include "base/core/error.hpp"
#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/perfetto/perfetto.hpp"
#include "output/export/pprof.hpp"
#include "output/html/html.hpp"
#include "output/report/account.hpp"
#include "output/report/recording_facts.hpp"
#include "output/report/report.hpp"
#include "profile/simplify.hpp"
#include "replay/scan/session.hpp"

namespace {

using namespace hodo;

void write_reports(Output& out, replay::Session& session, const analysis::Request& request) {
  const auto summed = analysis::aggregate(session, request);
  const profile::Rows rows{summed, {request.keys, false, profile::TreeOptions{}}};
  const output::ReportStyle style{.header = output::recording_facts(session.recording()), .width = 80};
  write_report_text(out, rows, style);
  write_report_json(out, rows, style);
  write_report_csv(out, rows, style);
  const auto account = session.account();
  output::write_account_text(out, session.recording(), account);
  output::write_account_json(out, session.recording(), account);
}

void write_stacks(Output& out, replay::Session& session, const analysis::Request& request) {
  const auto summed = analysis::aggregate(session, request);
  if (summed.groups.empty()) return;
  output::write_folded(out, summed, summed.main_event());
  output::write_flame_graph(out, summed, summed.main_event());
  output::write_pprof(out, summed, summed.main_event());
}

void write_timelines(Output& out, replay::Session& session, const analysis::Request& request) {
  auto summed = analysis::aggregate(session, request);
  if (summed.groups.empty()) return;
  simplify(summed, {.nodes = 20, .cells = 20, .unresolved_frames = 5});
  output::write_profile_html(out, summed, summed.main_event());
  output::perfetto::TraceWriter{out}.finish(analysis::tabulate(session, request.query), false);
}

struct Use {
  analysis::Request request;
  void (*write)(Output&, replay::Session&, const analysis::Request&);
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // A root that holds no binaries: the fuzzer must not depend on this machine's files.
  static const auto library = std::make_shared<symbols::Library>(symbols::SearchOptions{.symfs = "/proc/self/fdinfo"});
  static const std::array uses{
      Use{{.keys = profile::parse_sort_keys("comm,dso,symbol")}, write_reports},
      Use{{.keys = profile::parse_sort_keys("pid,cpu,region,set,tag,symbol")}, write_reports},
      Use{{.keys = profile::parse_sort_keys("symbol_from,dso_to,mispredict")}, write_reports},
      Use{{{{.lines = true, .offsets = true}}, profile::parse_sort_keys("comm")}, write_stacks},
      Use{{.timeline = true}, write_timelines}};
  Use use = uses[size % uses.size()];
  use.request.query.columns.kernel_names = false;
  try {
    replay::Session session{perfdata::Recording::from_bytes({reinterpret_cast<const char*>(data), size}),
                            {.library = library}};
    Output out;
    use.write(out, session, use.request);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
