#include "recorder/aux_kernel_changes.hpp"

#include "base/core/error.hpp"
#include "kernel/system.hpp"
#include "perfdata/events.hpp"

namespace hodo::recorder {

KernelChanges::KernelChanges(perfdata::Preamble::Attr& event, Ledger& ledger) {
  constexpr std::size_t ring_bytes = 256 << 10;
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.sample_type = event.attr.sample_type & perfdata::trailer_fields;
  attr.sample_id_all = attr.text_poke = attr.ksymbol = 1;
  attr.disabled = 0;
  try {
    for (const int cpu : kernel::online_cpus()) {
      auto fd = kernel::EventFd::open(attr, "text pokes", kernel::Target::whole_cpu(cpu));
      auto ring = kernel::MappedRing::map(fd, {std::max<std::size_t>(ring_bytes / kernel::page_size(), 1)});
      watches_.push_back({std::move(fd), std::move(ring)});
    }
  } catch (const Error& error) {
    watches_.clear();
    ledger.add({"kernel-changes-unseen",
                "if the kernel changes its code while it is traced, that code will not decode: {detail}",
                "record as root on Linux 5.9 or later, or trace only user code, with intel_pt//u",
                {.detail = error.what()}});
    return;
  }
  event.attr.text_poke = event.attr.ksymbol = 1;
  for (const Watch& watch : watches_) event.ids.push_back(watch.event.id());
}

void KernelChanges::drain(perfdata::ByteBuilder& out) {
  for (Watch& watch : watches_) {
    kernel::DataRing& data = watch.ring.data();
    const auto waiting = data.pending();
    out.put(waiting.first);
    out.put(waiting.second);
    data.consume(waiting.end);
  }
}

}  // namespace hodo::recorder
