// One of PAPI's event sets. Its methods throw a Failure, and then leave it as it was.
#pragma once

#include <hodo-compat/papi.h>

#include <functional>
#include <hodo/sampler.hpp>
#include <optional>

#include "compat/papi/events.hpp"
#include "compat/papi/set_counts.hpp"

namespace hodo::papi {

struct Settings {
  int domain = PAPI_DOM_USER;
  int granularity = PAPI_GRN_THR;
  std::optional<int> thread;
  std::optional<int> cpu;
  bool inherits = false;
  bool is_multiplexed = false;
};

/// What happens each time an event has counted `threshold` more.
struct Watch {
  long long threshold = 0;  ///< 0: nothing.
  std::function<void(std::uint64_t address, long long which, void* context)> action;
  bool is_profile = false;
};

class EventSet {
 public:
  EventSet() = default;
  EventSet(const EventSet&) = delete;
  EventSet& operator=(const EventSet&) = delete;

  [[nodiscard]] std::vector<int> codes() const;
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] int state() const;
  /// Until it has events or settings of its own, those of the process apply.
  [[nodiscard]] Settings settings() const;

  void add(int code);
  void remove(int code);
  void clear();
  void change(const Settings& settings);
  void watch(int code, Watch watch);

  void start();
  /// `values` may be null. With `adds`, they are added to and not replaced.
  void read(long long* values, bool resets, bool adds = false);
  void stop(long long* values);

  [[nodiscard]] bool try_read_quickly(long long* values) const {
    if (quick_reader_ != __builtin_thread_pointer()) return false;
    counts_->read_quickly(values);
    return true;
  }

  /// For the child of a fork(), where the set is stopped.
  void abandon();

 private:
  struct Member {
    int code = 0;
    std::vector<Part> parts;
    Watch watch;
    std::vector<std::size_t> slots;      ///< Of its parts, in `counts_`; none if the sampler counts it.
    std::optional<std::size_t> sampled;  ///< Its place in the sampler.
    long long total = 0;                 ///< The sampler's count, or what a timer's checks have passed.
    long long base = 0;
    long long value = 0;
  };

  /// The counters' names, each once.
  [[nodiscard]] static std::vector<std::string> lay_out(std::vector<Member>& members, int domain);
  void adopt(std::vector<Member> members, const Settings& settings);
  void close();
  void open();
  void open_sampler();
  [[nodiscard]] bool look(bool resets);
  void on_overflow(const Sample& sample);

  const void* quick_reader_ = nullptr;
  std::optional<SetCounts> counts_;
  std::vector<Member> members_;
  std::optional<Settings> settings_;
  std::vector<long long> slot_values_;
  pid_t opener_ = 0;
  bool is_running_ = false;
  bool is_counting_ = false;  ///< It stays so after a stop in a handler, where too little can be done safely.
  bool is_in_handler_ = false;
  std::optional<Sampler> sampler_;
};

/// Those of new sets.
[[nodiscard]] Settings& default_settings();

/// The set that a handle stands for.
[[nodiscard]] EventSet& set_of(int handle);
void end_all_sets();

}  // namespace hodo::papi
