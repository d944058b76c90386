#include "regions/markers/socket_gate.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace hodo::regions {

class SocketGate::Shared {
 public:
  struct Registry {
    std::mutex mutex;
    std::weak_ptr<Shared> latest;
  };
  static Registry*& registry() {
    static auto* registry = new Registry;
    return registry;
  }

  explicit Shared(std::shared_ptr<const Arena> arena) : arena_{std::move(arena)}, error_{claim() ? 0 : EEXIST} {
    for (const auto& [counter, cpu] : planned()) {
      if (error_ != 0) return;
      auto opened = kernel::EventFd::try_open(attr_for(counter), kernel::Target::whole_cpu(static_cast<int>(cpu)));
      error_ = !opened.event ? opened.error : opened.event->renumber(lowest_private_descriptor()) ? 0 : EMFILE;
      if (error_ == 0) counters_.push_back(std::move(*opened.event));
    }
  }

  [[nodiscard]] bool is_for(const Arena& arena) const { return &arena == arena_.get(); }
  [[nodiscard]] int error() const { return error_; }

  void hold(RegionId id) {
    const std::lock_guard lock{mutex_};
    if (raw(id) >= stretches_.size()) stretches_.resize(raw(id) + 1);
    Stretch& stretch = stretches_[raw(id)];
    stretch.start.resize(counters_.size());
    if (stretch.holders++ == 0) std::ranges::transform(counters_, stretch.start.begin(), &kernel::EventFd::read);
  }

  void release(RegionId id, SocketTotal* totals) noexcept {
    const std::lock_guard lock{mutex_};
    if (raw(id) >= stretches_.size() || stretches_[raw(id)].holders == 0) return;
    Stretch& stretch = stretches_[raw(id)];
    if (--stretch.holders != 0 || totals == nullptr) return;
    for (std::size_t index = 0; index < counters_.size(); ++index) {
      const auto& start = stretch.start[index];
      const auto end = counters_[index].read();
      if (!start || !end) continue;
      SocketTotal& total = totals[planned()[index].counter.event];
      publish_sum(total.count, end->value - start->value);
      publish_sum(total.enabled_ns, end->time_enabled_ns - start->time_enabled_ns);
      publish_sum(total.running_ns, end->time_running_ns - start->time_running_ns);
    }
  }

 private:
  struct Stretch {
    std::size_t holders = 0;
    std::vector<std::optional<kernel::Reading>> start;
  };

  static perf_event_attr attr_for(const CounterPlan& counter) {
    perf_event_attr attr = attr_of(counter);
    attr.disabled = 0;
    attr.read_format = kernel::read_with_times;
    return attr;
  }

  [[nodiscard]] std::span<const SocketCounterPlan> planned() const {
    return std::span{arena_->plan().socket_counters}.first(arena_->plan().socket_counter_count);
  }

  [[nodiscard]] bool claim() const {
    const std::atomic_ref reader{arena_->header().socket_reader};
    const auto self = static_cast<std::uint64_t>(::getpid());
    for (std::uint64_t other = 0; !reader.compare_exchange_strong(other, self);) {
      if (other != self && (::kill(static_cast<pid_t>(other), 0) == 0 || errno != ESRCH)) return false;
    }
    return true;
  }

  std::shared_ptr<const Arena> arena_;
  int error_;
  std::vector<kernel::EventFd> counters_;
  std::mutex mutex_;
  std::vector<Stretch> stretches_;  ///< By region.
};

SocketGate::SocketGate(Meter& meter, const std::shared_ptr<const Arena>& arena)
    : Gate{[](Gate* self, std::uint32_t* site, const char* name) noexcept {
             auto& gate = *static_cast<SocketGate*>(self);
             const std::uint32_t id = gate.meter_.enter(&gate.meter_, site, name);
             if (id != 0) gate.open(RegionId{id});
             return id;
           },
           [](Gate* self, std::uint32_t id, std::uint64_t items) noexcept {
             auto& gate = *static_cast<SocketGate*>(self);
             gate.close(RegionId{id}, items == 0 && gate.meter_.arena().plan().split_idle != 0);
             return gate.meter_.leave(&gate.meter_, id, items);
           }},
      meter_{meter} {
  auto& [mutex, latest] = *Shared::registry();
  const std::lock_guard lock{mutex};
  shared_ = latest.lock();
  if (!shared_ || !shared_->is_for(*arena)) latest = shared_ = std::make_shared<Shared>(arena);
  publish(meter.thread().socket_error, static_cast<std::uint64_t>(shared_->error()));
  if (shared_->error() != 0) shared_.reset();
}

SocketGate::~SocketGate() {
  for (const RegionId id : unpaused()) shared_->release(id, nullptr);
}

void SocketGate::forget_parents() noexcept { std::construct_at(Shared::registry()); }

std::span<const RegionId> SocketGate::unpaused() const {
  return {std::find(open_.rbegin(), open_.rend(), RegionId::pause).base(), open_.end()};
}

void SocketGate::open(RegionId id) noexcept {
  const InsideLibrary inside;
  if (!shared_ || inside.is_reentry()) return;
  meter_.unbilled([&] {
    try {
      if (id == RegionId::pause) {
        for (const RegionId outer : unpaused()) shared_->release(outer, meter_.socket_totals(outer));
      }
      open_.push_back(id);
      if (id != RegionId::pause) shared_->hold(id);
    } catch (const std::bad_alloc&) {
      publish(meter_.thread().socket_error, ENOMEM);
    }
  });
}

void SocketGate::close(RegionId id, bool is_idle) noexcept {
  const InsideLibrary inside;
  const auto found = std::find(open_.rbegin(), open_.rend(), id);
  if (found == open_.rend() || inside.is_reentry()) return;
  meter_.unbilled([&] {
    const auto above = static_cast<std::size_t>(found - open_.rbegin());
    const bool is_held = above < unpaused().size();
    const bool resumes = id == RegionId::pause && above == unpaused().size();
    open_.erase(std::prev(found.base()));
    if (is_held) shared_->release(id, is_idle ? nullptr : meter_.socket_totals(id));
    // They were held before, so holding them takes no memory.
    for (const RegionId outer : unpaused().first(resumes ? unpaused().size() - above : 0)) shared_->hold(outer);
  });
}

}  // namespace hodo::regions
