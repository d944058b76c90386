#pragma once

#include <span>

#include "replay/history/vocabulary.hpp"
#include "replay/resolve/columns.hpp"

namespace hodo::replay {

class SampleOrder;
class Scan;

/// Where samples come from: the file's own records, the waits between them, or a processor trace. A source gives all
/// that it has to the scan's gates, and knows neither the filter nor the reader.
class Source {
 public:
  enum class Needs : std::uint8_t { nothing, time_order, one_worker_in_time_order };

  virtual ~Source() = default;

  [[nodiscard]] virtual Needs needs(const Columns& /*columns*/) const { return Needs::nothing; }

  /// Gives every sample, in any order and on any of the scan's workers.
  virtual void read_unordered(Scan& scan) = 0;

  // For a scan by time, a source does one of two things. It lists its samples, and reads any of them when asked:

  virtual void begin_listing(Scan& /*scan*/) {}
  /// The next samples in order, valid until the next call; empty at the end. Their positions are the source's own.
  [[nodiscard]] virtual std::span<const Moment> next_wave() { return {}; }
  /// From any worker, while other workers read others.
  virtual void read_listed(Scan& /*scan*/, unsigned /*worker*/, std::span<const Moment> /*samples*/,
                           SampleSink& /*sink*/) {}

  /// Or, if it can only run forwards, it sets the pace and reads the listed samples between its own. Returns whether
  /// it did. A session has one such source at most.
  virtual bool lead(Scan& /*scan*/, SampleOrder& /*listed*/) { return false; }

  virtual void read_calls(Scan& /*scan*/, store::CallSink& /*sink*/) {}

  /// For a reader without sinks: a source that knows every instruction counts those that the scan's filter accepts,
  /// and makes no samples.
  virtual void count_exactly(Scan& /*scan*/) {}
};

}  // namespace hodo::replay
