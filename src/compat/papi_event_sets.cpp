// PAPI's event sets, over hodo::Counters.
#include <hodo-compat/papi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <hodo/counters.hpp>
#include <memory>
#include <mutex>
#include <utility>

#include "compat/papi_errors.hpp"

namespace hodo::compat {
namespace {

/// PAPI's error, on its way to the caller.
struct Failure {
  int code;
};

void require(bool holds, int code = PAPI_EINVAL) {
  if (!holds) throw Failure{code};
}

int guarded(const auto& action) noexcept {
  try {
    action();
    return PAPI_OK;
  } catch (const Failure& failure) {
    return papi_status(failure.code);
  } catch (const std::bad_alloc&) {
    return papi_status(PAPI_ENOMEM);
  } catch (const std::exception&) {
    return papi_status(PAPI_ESYS);
  }
}

#define HODO_PAPI_NAME(name) #name,
constexpr std::string_view preset_names[] = {"PAPI_L1_DCM", HODO_PAPI_PRESETS(HODO_PAPI_NAME)};

/// Other events get their codes as they are first named.
class EventCodes {
 public:
  static EventCodes& of_process() {
    static auto& codes = *new EventCodes;  // Exit handlers may still use it.
    return codes;
  }

  [[nodiscard]] int code_of(const char* name) {
    require(name != nullptr);
    if (const auto* preset = std::ranges::find(preset_names, name); preset != std::end(preset_names))
      return PAPI_L1_DCM + static_cast<int>(preset - preset_names);
    const std::lock_guard lock{mutex_};
    auto found = std::ranges::find(natives_, name);
    if (found == natives_.end()) {
      require(names_one_event(name), PAPI_ENOEVNT);
      found = natives_.emplace(found, name);
    }
    return PAPI_NATIVE_MASK + static_cast<int>(found - natives_.begin());
  }

  [[nodiscard]] std::string name_of(int code) {
    if (code < HODO_PAPI_END_OF_PRESETS) return std::string{preset_names[code - PAPI_L1_DCM]};
    const std::lock_guard lock{mutex_};
    require(code >= PAPI_NATIVE_MASK && code - PAPI_NATIVE_MASK < std::ssize(natives_), PAPI_ENOEVNT);
    return natives_[static_cast<std::size_t>(code - PAPI_NATIVE_MASK)];
  }

 private:
  static bool names_one_event(const char* name) try {
    Counters counters;
    return counters.total(counters.add_events(name)).counts.size() == 1;
  } catch (const Error&) {
    return false;
  }

  std::mutex mutex_;
  std::vector<std::string> natives_;
};

constinit std::atomic<int> default_domain = PAPI_DOM_USER;

class EventSet {
 public:
  [[nodiscard]] const std::vector<int>& codes() const { return codes_; }
  [[nodiscard]] int state() const {
    return (is_running_ ? PAPI_RUNNING : PAPI_STOPPED) | (is_multiplexed_ ? PAPI_MULTIPLEXING : 0) |
           (attached_ ? PAPI_ATTACHED : 0);
  }

  void add(int code) {
    require(std::ranges::count(codes_, code) == 0, PAPI_ECNFLCT);
    auto codes = codes_;
    codes.push_back(code);
    open(std::move(codes), attached_);
  }
  void remove(int code) {
    auto codes = codes_;
    require(std::erase(codes, code) != 0);
    open(std::move(codes), attached_);
  }
  void clear() { open({}, std::nullopt); }
  void attach(std::optional<int> thread) { open(codes_, thread); }
  void multiplex() {
    require(!is_running_, PAPI_EISRUN);
    is_multiplexed_ = true;
  }

  void start() {
    require(!is_running_, PAPI_EISRUN);
    require(counters_.has_value());
    counters_->start();
    is_running_ = true;
    reset();
  }
  void reset() {
    if (is_running_) look();
    base_ = now_;
  }
  /// Calls `give(index, count)` for each event.
  void read(const auto& give) {
    if (is_running_) require(look() || is_multiplexed_, PAPI_ECLOST);
    for (std::size_t index = 0; index < now_.size(); ++index)
      give(index, static_cast<long long>(now_[index] - base_[index]));
  }
  void accumulate(long long* values) {
    read([&](std::size_t index, long long count) { values[index] += count; });
    base_ = now_;
  }
  void stop(long long* values) {
    require(is_running_, PAPI_ENOTRUN);
    const bool is_exact = look();
    counters_->stop();
    is_running_ = false;
    require(is_exact || is_multiplexed_, PAPI_ECLOST);
    if (values != nullptr) read([&](std::size_t index, long long count) { values[index] = count; });
  }

 private:
  /// Returns whether the values are exact.
  bool look() {
    if (counters_->peek(now_)) return true;
    counters_->read();
    const Measurement total = counters_->total(0);
    for (std::size_t index = 0; index < now_.size(); ++index) now_[index] = total.counts[index].value;
    return std::ranges::all_of(total.counts, [](const auto& count) { return count.status == CountStatus::counted; });
  }

  [[nodiscard]] std::string in_domain(std::string name) const {
    const bool has_modes = name.ends_with(":u") || name.ends_with(":k") || name.find(":u=") != std::string::npos ||
                           name.find(":k=") != std::string::npos;
    const int modes = domain_ & (PAPI_DOM_USER | PAPI_DOM_KERNEL);
    if (has_modes) return name;
    return name.append(name.ends_with('/') ? "" : ":")
        .append(modes == PAPI_DOM_USER     ? "u"
                : modes == PAPI_DOM_KERNEL ? "k"
                                           : "uk");
  }

  /// After a failure the set is as it was.
  void open(std::vector<int> codes, std::optional<int> thread) {
    require(!is_running_, PAPI_EISRUN);
    std::optional<Counters> counters;
    std::string list;
    for (const int code : codes)
      list.append(list.empty() ? "" : ",").append(in_domain(EventCodes::of_process().name_of(code)));
    try {
      if (!codes.empty()) {
        counters = thread ? Counters{Counters::Scope::threads, {*thread}} : Counters{};
        counters->setup(counters->add_events(list));
        const auto counts = counters->total(0).counts;
        require(counts.size() == codes.size() &&
                    std::ranges::count(counts, CountStatus::unsupported, &EventCount::status) == 0,
                PAPI_ENOEVNT);
      }
    } catch (const Error&) {
      throw Failure{thread != attached_ ? PAPI_EPERM : PAPI_ENOEVNT};
    }
    now_.assign(codes.size(), 0);
    base_ = now_;
    counters_ = std::move(counters);
    codes_ = std::move(codes);
    attached_ = thread;
  }

  std::vector<int> codes_;
  int domain_ = default_domain;
  std::optional<int> attached_;
  bool is_multiplexed_ = false;
  bool is_running_ = false;
  std::optional<Counters> counters_;
  std::vector<std::uint64_t> now_;
  std::vector<std::uint64_t> base_;
};

/// Fixed, so that a reading takes no lock.
constinit std::array<std::atomic<EventSet*>, 4096> event_sets{};

EventSet& set_of(int handle) {
  EventSet* set =
      handle >= 0 && handle < std::ssize(event_sets) ? event_sets[static_cast<std::size_t>(handle)].load() : nullptr;
  require(set != nullptr, PAPI_ENOEVST);
  return *set;
}

template <class T>
T* given(T* pointer) {
  require(pointer != nullptr);
  return pointer;
}

int code_of(const char* name) { return EventCodes::of_process().code_of(name); }

}  // namespace
}  // namespace hodo::compat

using namespace hodo::compat;

int PAPI_create_eventset(int* set) {
  return guarded([&] {
    require(*given(set) == PAPI_NULL);
    auto made = std::make_unique<EventSet>();
    const auto slot = std::ranges::find_if(event_sets, [&](std::atomic<EventSet*>& entry) {
      EventSet* free = nullptr;
      return entry.compare_exchange_strong(free, made.get());
    });
    require(slot != event_sets.end(), PAPI_ENOMEM);
    static_cast<void>(made.release());
    *set = static_cast<int>(slot - event_sets.begin());
  });
}

int PAPI_cleanup_eventset(int set) {
  return guarded([&] { set_of(set).clear(); });
}

int PAPI_destroy_eventset(int* set) {
  return guarded([&] {
    require((set_of(*given(set)).state() & PAPI_RUNNING) == 0, PAPI_EISRUN);
    require(set_of(*set).codes().empty());
    delete event_sets[static_cast<std::size_t>(std::exchange(*set, PAPI_NULL))].exchange(nullptr);
  });
}

int PAPI_assign_eventset_component(int set, int component) {
  return guarded([&] { require(set_of(set).state() != 0 && component == 0); });
}

int PAPI_set_domain(int domain) {
  return guarded([&] {
    require((domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) != 0 && (domain & ~PAPI_DOM_ALL) == 0);
    default_domain = domain;
  });
}

int PAPI_set_multiplex(int set) {
  return guarded([&] { set_of(set).multiplex(); });
}

int PAPI_attach(int set, unsigned long thread) {
  return guarded([&] { set_of(set).attach(static_cast<int>(thread)); });
}

int PAPI_detach(int set) {
  return guarded([&] { set_of(set).attach(std::nullopt); });
}

int PAPI_add_event(int set, int code) {
  return guarded([&] { set_of(set).add(code); });
}

/// After some have been added, a failure gives their number.
int PAPI_add_events(int set, int* codes, int count) {
  if (codes == nullptr || count <= 0) return papi_status(PAPI_EINVAL);
  for (int index = 0; index < count; ++index) {
    if (const int status = PAPI_add_event(set, codes[index])) return index == 0 ? status : index;
  }
  return PAPI_OK;
}

int PAPI_add_named_event(int set, const char* name) {
  return guarded([&] { set_of(set).add(code_of(name)); });
}

int PAPI_remove_event(int set, int code) {
  return guarded([&] { set_of(set).remove(code); });
}

int PAPI_remove_named_event(int set, const char* name) {
  return guarded([&] { set_of(set).remove(code_of(name)); });
}

int PAPI_num_events(int set) {
  int count = 0;
  const int status = guarded([&] { count = static_cast<int>(set_of(set).codes().size()); });
  return status != PAPI_OK ? status : count;
}

int PAPI_list_events(int set, int* codes, int* count) {
  return guarded([&] {
    const std::vector<int>& known = set_of(set).codes();
    require(*given(count) == 0 || (*count > 0 && codes != nullptr));
    std::copy_n(known.begin(), std::min<std::ptrdiff_t>(*count, std::ssize(known)), codes);
    *count = static_cast<int>(known.size());
  });
}

int PAPI_state(int set, int* state) {
  return guarded([&] { *given(state) = set_of(set).state(); });
}

int PAPI_start(int set) {
  return guarded([&] { set_of(set).start(); });
}

int PAPI_read(int set, long long* values) {
  return guarded(
      [&] { set_of(set).read([out = given(values)](std::size_t index, long long count) { out[index] = count; }); });
}

int PAPI_accum(int set, long long* values) {
  return guarded([&] { set_of(set).accumulate(given(values)); });
}

int PAPI_reset(int set) {
  return guarded([&] { set_of(set).reset(); });
}

int PAPI_stop(int set, long long* values) {
  return guarded([&] { set_of(set).stop(values); });
}

int PAPI_event_name_to_code(const char* name, int* code) {
  return guarded([&] { *given(code) = code_of(name); });
}

int PAPI_event_code_to_name(int code, char* name) {
  return guarded(
      [&] { std::snprintf(given(name), PAPI_MAX_STR_LEN, "%s", EventCodes::of_process().name_of(code).c_str()); });
}

int PAPI_query_event(int code) {
  return guarded([&] { EventSet{}.add(code); });
}

int PAPI_query_named_event(const char* name) {
  return guarded([&] { EventSet{}.add(code_of(name)); });
}
