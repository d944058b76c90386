#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "replay/resolve/sample_reader.hpp"
#include "replay/scan/gate.hpp"
#include "replay/scan/source.hpp"

namespace hodo::replay {

class Session;

/// One pass over a session's sources: the only one there is. It decides from the query in what order and on how many
/// workers they are read, and whether samples may be summed first.
class Scan {
 public:
  Scan(Session& session, const Query& query, const Reader& reader);

  void run(std::span<const std::unique_ptr<Source>> sources);
  /// Adds what the workers counted.
  void add_figures_to(store::Account& account) const;
  [[nodiscard]] Filter& filter() { return filter_; }

  // The rest is for the sources.

  /// The query's, and those that its filter needs.
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] unsigned workers() const { return workers_; }
  [[nodiscard]] bool wants(const Event& event) const { return filter_.accepts(event); }
  /// Whether samples with one event, thread name and place, and with no stack, may be given as one.
  [[nodiscard]] bool may_sum() const { return !columns_.context && !columns_.branches; }
  [[nodiscard]] bool skips_samples() const { return skips_samples_; }
  [[nodiscard]] bool may_form_runs() const { return takes_runs_; }
  /// The kernel takes long to print its symbols. Until it has, a worker that resolves one of its addresses waits.
  [[nodiscard]] bool kernel_is_loading() const { return kernel_loading_; }

  // Only that worker may use these.
  [[nodiscard]] SampleReader& reader(unsigned worker);
  [[nodiscard]] Gate& gate(unsigned worker) { return gates_[worker]; }

  /// For a source that leads: what the sinks made of the next batch.
  void end_batch(std::string_view made) const;

 private:
  void read_samples(std::span<const std::unique_ptr<Source>> sources);
  void read_by_time(std::span<const std::unique_ptr<Source>> sources);
  void load_kernel_in_background();

  Session& session_;
  Columns columns_;
  Filter filter_;
  bool by_time_;
  bool takes_runs_;
  bool skips_samples_;
  unsigned workers_;
  std::function<void(std::string_view)> take_batch_;
  store::CallSink* calls_;

  std::deque<Gate> gates_;
  std::vector<std::unique_ptr<SampleReader>> readers_;
  std::atomic<bool> kernel_loading_{false};
  std::future<void> kernel_loader_;
};

}  // namespace hodo::replay
