#include "output/export/perfetto/perfetto.hpp"

#include "base/core/error.hpp"
#include "output/export/perfetto/interval_writer.hpp"
#include "output/export/perfetto/sample_writer.hpp"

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

Ledger TraceWriter::finish(const store::SampleTable& table, bool is_filtered) {
  const std::uint64_t samples = write_samples(packets_, table);
  const std::uint64_t slices = slices_.written() + write_intervals(packets_, table);
  Ledger ledger = table.account.ledger;
  if (samples < table.account.delivered) {
    ledger.add({"export-untimed",
                "{count:sample} came with no time, and could not be put on the timeline",
                "record with times (-T, or tsc for Intel PT), or export to a format with no timeline",
                {.count = table.account.delivered - samples, .total = table.account.delivered}});
  }
  const bool is_empty = samples + slices == 0;
  if (const Finding* untimed = ledger.find("export-untimed"); untimed != nullptr && is_empty) {
    throw Error{"cannot export to perfetto", untimed->message(), untimed->remedy};
  }
  if (is_empty && is_filtered) {
    ledger.add({"filter-matched-nothing", "no sample or call passes the filters", "'hodo report' shows what there is"});
  }
  if (slices > comfortable_slices) {
    ledger.add({"export-large",
                "{count:slice} may be more than a browser can hold",
                "leave out short calls with --min-duration, or choose a part with --time or --tid",
                {.count = slices}});
  }
  write_warnings(packets_, ledger);
  packets_.flush();
  return ledger;
}

}  // namespace hodo::output::perfetto
