#include "regions/markers/thread_state.hpp"

#include <hodo/regions.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <cerrno>
#include <unordered_map>

#include "regions/markers/meter.hpp"
#include "regions/markers/process.hpp"
#include "regions/markers/socket_gate.hpp"
#include "regions/markers/thread_selector.hpp"

namespace hodo::regions {
namespace {

using NameCache = std::unordered_map<std::string_view, RegionId>;

/// Has no destructor, so that reaching it is one instruction; `retire_thread` frees what it points to.
struct ThreadState {
  ThreadLink link;
  Meter* meter = nullptr;
  SocketGate* sockets = nullptr;  ///< Only while it counts socket-wide events.
  TrailWriter* trail = nullptr;
  TrailWriter* parents_trail = nullptr;
  NameCache* names = nullptr;
  bool is_counting = false;
  bool inside_library = false;
  bool may_be_in_regions = false;  ///< It has passed markers that nobody saw.
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread_state;

void retire_thread(void*) noexcept {
  const InsideLibrary inside;
  ThreadState& state = thread_state;
  if (state.link.gate != nullptr) Process::get().remove_thread(state.link);
  publish(hodo_detail_gate, nullptr);
  if (state.meter != nullptr) state.meter->note_thread_name();
  if (state.trail != nullptr) state.trail->finish();
  state.is_counting = false;
  delete std::exchange(state.sockets, nullptr);
  delete std::exchange(state.meter, nullptr);
  delete std::exchange(state.trail, nullptr);
  delete std::exchange(state.names, nullptr);
}

bool enlist(Process& process, ThreadState& state) {
  static pthread_key_t key;
  static const bool has_key = ::pthread_key_create(&key, retire_thread) == 0;
  if (!has_key || ::pthread_setspecific(key, &state) != 0) return false;
  process.add_thread(state.link, &hodo_detail_gate);
  if (TrailFile* file = process.trail()) {
    state.trail = TrailWriter::make(*file).release();
    const std::unique_ptr<TrailWriter> parents{std::exchange(state.parents_trail, nullptr)};
    if (state.trail != nullptr && parents) state.trail->inherit(*parents);
  }
  return true;
}

bool is_selected(const RegionPlan& plan, std::uint32_t number) {
  if (plan.threads[0] == '\0') return true;
  std::array<char, 16> name{};
  ::prctl(PR_GET_NAME, name.data());
  return selects(plan.threads.data(), number, ::gettid(), name.data());
}

void follow(const Session& session, ThreadState& state) {
  state.is_counting = false;
  delete std::exchange(state.sockets, nullptr);
  if (state.meter != nullptr && &state.meter->arena() != session.arena.get())
    delete std::exchange(state.meter, nullptr);
  if (state.meter != nullptr) state.meter->stop();
  if (!session.arena || !session.arena->is_running() || !is_selected(session.arena->plan(), state.link.number)) return;
  try {
    if (state.meter == nullptr) state.meter = new Meter{session.arena, state.link.number};
    state.meter->start(state.may_be_in_regions && session.starter != ::gettid());
    if (session.arena->plan().socket_event_count != 0) state.sockets = new SocketGate{*state.meter, session.arena};
    state.is_counting = true;
  } catch (const std::exception&) {
    std::atomic_ref{session.arena->header().unmeasured_threads}.fetch_add(1, std::memory_order_relaxed);
  }
}

Gate* catch_up() noexcept {
  const InsideLibrary inside;
  if (inside.is_reentry()) return nullptr;
  ThreadState& state = thread_state;

  Gate* gate = nullptr;
  try {
    Process& process = Process::get();
    bool settled = state.link.gate == nullptr && !enlist(process, state);
    if (settled) publish(hodo_detail_gate, nullptr);
    while (!settled) {
      const Session session = process.session();
      follow(session, state);
      gate = state.is_counting ? state.meter : nullptr;
      if (state.sockets != nullptr) gate = state.sockets;
      if (state.trail != nullptr) state.trail->pass_on_to(std::exchange(gate, state.trail));
      settled = process.open_gate(state.link, gate, session.generation);
    }
  } catch (const std::exception& error) {
    complain(error);
    gate = nullptr;
    publish(hodo_detail_gate, nullptr);
  }
  state.may_be_in_regions = true;

  return gate;
}

constinit Gate attention{[](Gate*, std::uint32_t* site, const char* name) noexcept -> std::uint32_t {
                           Gate* gate = catch_up();
                           return gate != nullptr ? gate->enter(gate, site, name) : 0;
                         },
                         [](Gate*, std::uint32_t id, std::uint64_t items) noexcept {
                           Gate* gate = catch_up();
                           return gate == nullptr || gate->leave(gate, id, items);
                         }};

}  // namespace

Gate* attention_gate() noexcept { return &attention; }

void request_attention() noexcept { publish(hodo_detail_gate, &attention); }

InsideLibrary::InsideLibrary() noexcept
    : was_inside_{std::exchange(thread_state.inside_library, true)}, program_errno_{errno} {
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

InsideLibrary::~InsideLibrary() {
  ::pthread_setcancelstate(cancel_state_, nullptr);
  thread_state.inside_library = was_inside_;
  errno = program_errno_;
}

Gate* settled_gate() noexcept {
  auto* gate = static_cast<Gate*>(observe(hodo_detail_gate));
  return gate == &attention ? catch_up() : gate;
}

Meter* active_meter() noexcept {
  return settled_gate() != nullptr && thread_state.is_counting ? thread_state.meter : nullptr;
}

SocketGate* active_sockets() noexcept { return active_meter() != nullptr ? thread_state.sockets : nullptr; }

TrailWriter* active_trail() noexcept { return settled_gate() != nullptr ? thread_state.trail : nullptr; }

RegionId id_of_text(std::string_view name) noexcept {
  ThreadState& state = thread_state;
  if (state.inside_library) return RegionId::none;
  if (state.names != nullptr) {
    if (const auto known = state.names->find(name); known != state.names->end()) return known->second;
  }
  const InsideLibrary inside;
  RegionId id = RegionId::none;
  const auto learn = [&] {
    Names& names = Names::of_process();
    id = names.intern(name);
    if (id == RegionId::none) return;
    try {
      if (state.names == nullptr) state.names = new NameCache;
      state.names->emplace(names.text(id), id);
    } catch (const std::bad_alloc&) {
      return;  // It is looked up the slow way again next time.
    }
  };
  if (state.is_counting) {
    state.meter->unbilled(learn);
  } else {
    learn();
  }
  return id;
}

void release_counters() noexcept {
  Meter* meter = active_meter();
  if (meter == nullptr) return;
  const InsideLibrary inside;
  request_attention();
  thread_state.is_counting = false;
  thread_state.may_be_in_regions = false;
  meter->stop();
}

void restart_thread_in_child() noexcept {
  ThreadState& state = thread_state;
  if (state.meter != nullptr) state.meter->abandon();
  request_attention();
  state.is_counting = false;
  state.link = {};
  state.sockets = nullptr;
  SocketGate::forget_parents();
  delete std::exchange(state.meter, nullptr);
  if (state.trail != nullptr) state.parents_trail = std::exchange(state.trail, nullptr);
}

}  // namespace hodo::regions

extern "C" {
__thread void* hodo_detail_gate = &hodo::regions::attention;
}
