#pragma once

#include <memory>
#include <utility>

#include "perfdata/write/sink.hpp"

namespace hodo::recorder {

/// A sink that passes everything on to another. Override what is to be changed on the way: `write` sees every record,
/// the synthesized ones too. Records are in time order only within one CPU; all that are older than the previous
/// `commit`'s have arrived by the next.
class RecordFilter : public perfdata::Sink {
 public:
  explicit RecordFilter(std::unique_ptr<perfdata::Sink> next) : next_{std::move(next)} {}

  void begin(const perfdata::Preamble& preamble) override { next_->begin(preamble); }
  void write(Bytes records) override { next_->write(records); }
  void write_trace(Bytes record) override { next_->write_trace(record); }
  void note(const perfdata::Notes& notes) override { next_->note(notes); }
  void commit() override { next_->commit(); }
  void finish() override { next_->finish(); }

 private:
  std::unique_ptr<perfdata::Sink> next_;
};

}  // namespace hodo::recorder
