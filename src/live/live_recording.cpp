#include "live/live_recording.hpp"

#include "recorder/record_views.hpp"

namespace hodo::live {

LiveRecording::LiveRecording()
    : header_sink_{perfdata::make_stream_sink([this](Bytes bytes) { header_ += as_text(bytes); })} {}

void LiveRecording::begin(const perfdata::Preamble& preamble) {
  header_sink_->begin(preamble);
  tasks_.emplace(preamble);
}

void LiveRecording::write(Bytes records) {
  recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    if (!tasks_->add(record, whole)) fresh_ += as_text(whole);
  });
}

void LiveRecording::note(const perfdata::Notes& notes) {
  const std::size_t lasting = header_.size();
  header_sink_->note(notes);
  header_sink_->commit();
  // The books are those of one piece.
  if (!notes.text().starts_with(perfdata::counted_key)) return;
  fresh_ += header_.substr(lasting);
  header_.resize(lasting);
}

perfdata::Recording LiveRecording::take() {
  // Each piece is finished as far as it goes.
  const std::size_t header_size = header_.size();
  header_sink_->finish();
  perfdata::ByteBuilder tasks;
  tasks_->write(tasks);
  std::string bytes = header_;
  bytes.reserve(header_.size() + tasks.size() + fresh_.size());
  (bytes += as_text(tasks.bytes())) += fresh_;
  header_.resize(header_size);
  fresh_.clear();
  tasks_->forget_the_past();
  return perfdata::Recording::from_bytes(std::move(bytes), "the live recording");
}

}  // namespace hodo::live
