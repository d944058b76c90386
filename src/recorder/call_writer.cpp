#include "recorder/call_writer.hpp"

namespace hodo::recorder {

std::uint32_t CallWriter::region_named(std::string_view name) { return raw(names_.intern(name)) + 1; }

void CallWriter::add(std::uint32_t region, perfdata::RegionCall call) {
  constexpr std::size_t most_held = 1 << 15;
  if (region > UINT16_MAX) return;
  call.region = static_cast<std::uint16_t>(region);
  calls_.push_back(call);
  if (calls_.size() >= most_held && sideband_) flush();
}

void CallWriter::begin(const perfdata::Preamble& preamble) {
  const auto& event = preamble.events.front();
  sideband_.emplace(event.attr, event.ids.empty() ? 0 : event.ids.front());
  RecordFilter::begin(preamble);
}

void CallWriter::write(Bytes records) {
  note_new_names();
  RecordFilter::write(records);
}

void CallWriter::commit() {
  flush();
  RecordFilter::commit();
}

void CallWriter::finish() {
  flush();
  RecordFilter::finish();
}

void CallWriter::note_new_names() {
  if (names_noted_ == names_.size()) return;
  perfdata::Notes notes;
  while (names_noted_ < names_.size()) notes.add("region", {names_[id_at<NameId>(names_noted_++)]});
  note(notes);
}

void CallWriter::flush() {
  note_new_names();
  if (calls_.empty()) return;
  records_.clear();
  sideband_->put_calls(records_, calls_);
  calls_.clear();
  RecordFilter::write(records_.bytes());
}

}  // namespace hodo::recorder
