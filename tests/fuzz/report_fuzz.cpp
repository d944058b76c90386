// Whatever opens as a recording must also be summed and written in every format. Its size picks the format.
#include <array>

#include "base/core/error.hpp"
#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/perfetto/perfetto.hpp"
#include "output/export/pprof.hpp"
#include "output/html/html.hpp"
#include "output/report/account.hpp"
#include "output/report/recording_facts.hpp"
#include "output/report/report.hpp"
#include "profile/aggregate.hpp"
#include "profile/simplify.hpp"
#include "replay/scan/session.hpp"

namespace {

using namespace hodo;

void write_reports(Output& out, replay::Session& session, const profile::Request& request) {
  const auto summed = profile::aggregate(session, request);
  const profile::Rows rows{summed, {request.keys, false, profile::TreeOptions{}}};
  const output::ReportStyle style{
      .header = output::recording_facts(session.recording()), .thread_times = session.thread_times(), .width = 80};
  write_report_text(out, rows, style);
  write_report_json(out, rows, style);
  write_report_csv(out, rows, style);
  const auto account = session.account();
  output::write_account_text(out, session, account);
  output::write_account_json(out, session, account);
}

void write_stacks(Output& out, replay::Session& session, const profile::Request& request) {
  const auto summed = profile::aggregate(session, request);
  if (summed.groups.empty()) return;
  output::write_folded(out, summed, summed.main_event());
  output::write_flame_graph(out, summed, summed.main_event());
  output::write_pprof(out, summed, summed.main_event());
}

void write_timelines(Output& out, replay::Session& session, const profile::Request& request) {
  auto summed = profile::aggregate(session, request);
  if (summed.groups.empty()) return;
  simplify(summed, {.nodes = 20, .cells = 20, .unresolved_frames = 5});
  output::write_profile_html(out, summed, summed.main_event());
  output::perfetto::write_perfetto(out, session, {.events = profile::events_named(session, "")});
}

struct Use {
  profile::Request request;
  void (*write)(Output&, replay::Session&, const profile::Request&);
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // A root that holds no binaries: the fuzzer must not depend on this machine's files.
  static const auto library = std::make_shared<symbols::Library>(symbols::SearchOptions{.symfs = "/proc/self/fdinfo"});
  static const std::array uses{
      Use{{.keys = profile::parse_sort_keys("comm,dso,symbol")}, write_reports},
      Use{{.keys = profile::parse_sort_keys("pid,cpu,region,set,tag,symbol")}, write_reports},
      Use{{.keys = profile::parse_sort_keys("symbol_from,dso_to,mispredict")}, write_reports},
      Use{{.keys = profile::parse_sort_keys("comm"), .detail = profile::Detail::addresses}, write_stacks},
      Use{{.timeline = true}, write_timelines}};
  const Use& use = uses[size % uses.size()];
  try {
    replay::Options options{.detail = {.kernel_names = false}, .library = library};
    use.request.prepare(options.detail);
    replay::Session session{perfdata::Recording::from_bytes({reinterpret_cast<const char*>(data), size}), options};
    Output out;
    use.write(out, session, use.request);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
