#include "output/script/script.hpp"

#include "replay/scan/session.hpp"

namespace hodo::output::script {

void fit_detail(const FieldChoice& fields, const perfdata::EventList& events, replay::Options& options) {
  replay::Detail& detail = options.detail;
  const auto any_event_shows = [&](FieldSet wanted) {
    return std::any_of(events.all().begin(), events.all().end(),
                       [&](const perfdata::Event& event) { return fields.for_event(event).has_any(wanted); });
  };
  detail.inlined = detail.inlined && any_event_shows({Field::ip});
  detail.lines = any_event_shows({Field::srcline});
  detail.branches = any_event_shows({Field::brstack, Field::brstacksym});
  if (!options.itrace) return;
  // The events that a trace will add are not in the list yet.
  const FieldSet traced = fields.for_event({.attr = {.type = PERF_TYPE_HARDWARE, .sample_type = UINT64_MAX}});
  detail.branches |= traced.has_any({Field::brstack, Field::brstacksym});
  options.itrace->call_depth = traced.has(Field::callindent);
  options.itrace->count_cycles = traced.has(Field::ipc);
}

std::uint64_t write_script(Output& out, replay::Session& session, const ScriptOptions& options) {
  options.fields.require_recorded(session.events());
  std::deque<Printer> printers;
  std::vector<replay::SamplePrinter*> pointers(session.workers());
  for (unsigned worker = 0; worker < session.workers(); ++worker) {
    pointers[worker] = &printers.emplace_back(session, worker, options);
  }
  session.print_samples(pointers, [&](std::string_view text) { out.write(text); });
  std::uint64_t printed = 0;
  for (const auto& printer : printers) printed += printer.printed();
  return printed;
}

}  // namespace hodo::output::script
