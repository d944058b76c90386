#include "output/export/perfetto/perfetto.hpp"

#include <fmt/core.h>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "output/export/perfetto/sample_writer.hpp"
#include "output/export/perfetto/slice_writer.hpp"
#include "replay/scan/session.hpp"
#include "trace/input/trace_input.hpp"

namespace hodo::output::perfetto {
namespace {

/// About what a browser tab holds with ease.
constexpr std::uint64_t comfortable_slices = 2'000'000;

void write_warnings(Packets& packets, const Ledger& ledger) {
  if (ledger.empty()) return;
  const std::uint64_t track = packets.add_track("Warnings");
  for (const Warning& warning : ledger.warnings()) {
    packets.add(Packets::track_sequence, packets.first_time(), [&](Message& packet) {
      Message event{packet, trace_packet::track_event};
      event.add_enum(track_event::type, track_event::instant);
      event.add_uint64(track_event::track_uuid, track);
      add_text(event, track_event::name, warning.code);
      add_annotation(event, "message", warning.message);
      add_annotation(event, "remedy", warning.remedy);
    });
  }
}

}  // namespace

Ledger write_perfetto(Output& out, replay::Session& session, const PerfettoOptions& options) {
  const replay::Filter filter{options.filter, session.recording()};
  Packets packets{out};
  SampleWriter samples{packets, filter, options.events};
  session.for_each_sample_in_order(samples);
  SliceWriter slices{packets, filter, options.min_duration_ns};
  const replay::TraceInput* trace = session.trace();
  const bool trace_lacks_time = trace != nullptr && !trace->timed();
  if (trace != nullptr && trace->timed()) replay_calls(session, slices);

  Ledger ledger = session.ledger();
  const bool is_empty = samples.written() + slices.written() == 0;
  if (samples.without_time() != 0 || trace_lacks_time) {
    const std::string what = trace_lacks_time ? "the trace" : counted(samples.without_time(), "sample");
    const char* remedy = "record with times (-T, or tsc for Intel PT), or export to a format with no timeline";
    if (is_empty) throw Error{"cannot export to perfetto", what + " came with no time", remedy};
    ledger.add({"export-untimed",
                "{detail} came with no time, and could not be put on the timeline",
                remedy,
                {.detail = what}});
  } else if (is_empty && (!options.filter.empty() || options.min_duration_ns != 0)) {
    ledger.add({"filter-matched-nothing", "no sample or call passes the filters", "'hodo report' shows what there is"});
  }
  if (slices.written() > comfortable_slices) {
    ledger.add({"export-large",
                "{count:slice} may be more than a browser can hold",
                "leave out short calls with --min-duration, or choose a part with --time or --tid",
                {.count = slices.written()}});
  }
  write_warnings(packets, ledger);
  packets.flush();
  return ledger;
}

}  // namespace hodo::output::perfetto
