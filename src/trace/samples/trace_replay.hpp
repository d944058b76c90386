#pragma once

#include <functional>
#include <memory>

#include "trace/samples/trace_reader.hpp"

namespace hodo::replay {

class Session;

/// The part of a Session that makes samples from its processor trace.
class TraceReplay {
 public:
  /// Adds the synthesized events to the session.
  TraceReplay(Session& session, std::unique_ptr<TraceInput> input, ItraceOptions options);

  [[nodiscard]] const TraceInput& input() const { return *input_; }
  /// Whether recorded samples must come through here, to have something added to them.
  [[nodiscard]] bool changes_recorded_samples() const {
    return options_.chains_on_recorded || options_.last_branches_on_recorded;
  }

  // Each of these is one pass, as in Session. With one sink, the samples come in order.
  void for_each_sample(std::span<SampleSink* const> sinks, bool with_recorded);
  void print_samples(std::span<SamplePrinter* const> printers, const std::function<void(std::string_view)>& consume);

 private:
  using Work = std::function<void(unsigned worker, TraceReader&, const SampleBlock&, std::size_t slot)>;

  void add_events();
  void note_unsupported_options();
  void run(bool with_recorded, bool in_order, const Work& work, const std::function<void(std::size_t slot)>& finish);

  Session& session_;
  std::unique_ptr<TraceInput> input_;
  ItraceOptions options_;
  TraceEvents events_;
};

}  // namespace hodo::replay
