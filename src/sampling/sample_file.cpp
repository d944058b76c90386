#include "sampling/sample_file.hpp"

#include <unistd.h>

#include "base/io/procfs.hpp"

namespace hodo::sampling {

SampleFile::SampleFile(const ThreadPlan& plan, const std::string& path) : sink_{perfdata::open_sink(path)} {
  perfdata::Preamble preamble;
  perfdata::Notes notes;
  writer_.emplace(plan, preamble, notes);
  describe_host(preamble, own_command_line());
  const auto& first = preamble.events.front();
  sideband_.emplace(first.attr, first.ids.front());
  if (!first.attr.exclude_kernel) sideband_->put_kernel(samples_);
  sink_->begin(preamble);
  sink_->note(notes);
}

void SampleFile::add(std::span<const Overflow> overflows) {
  for (const auto& overflow : overflows) writer_->put(samples_, overflow);
}

void SampleFile::commit() {
  if (samples_.empty()) return;
  // Any thread may load a library, also one that is not sampled, so the kernel's reports would not be enough.
  perfdata::ByteBuilder snapshot;
  sideband_->put_process(snapshot, Pid{::getpid()});
  if (as_text(snapshot.bytes()) != as_text(last_snapshot_.bytes())) sink_->write(snapshot.bytes());
  last_snapshot_ = std::move(snapshot);
  sink_->write(samples_.bytes());
  samples_.clear();
  sink_->commit();
}

void SampleFile::finish(const perfdata::Notes& notes) {
  commit();
  sink_->note(notes);
  sink_->finish();
}

}  // namespace hodo::sampling
