#include "sampling/trap_slot.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "base/core/bytes.hpp"
#include "base/core/error.hpp"

namespace hodo::sampling {
namespace {

// A signal's data is our mark (16 bits), the slot's generation (32) and its index (16).
constexpr std::uint64_t trap_mark = std::uint64_t{0x686f} << 48;
constexpr int trap_perf = 6;  // The si_code of an overflow, which glibc 2.36 does not name.

struct Slot {
  std::atomic<bool> taken;
  std::atomic<std::uint64_t> data;  ///< 0 unless the handler may be called.
  std::atomic<int> users;
  std::uint32_t generation;
  TrapSlot::Handler handler;
  void* context;
};

// A signal handler has no argument but the signal, so these must be global.
constinit std::array<Slot, 16384> trap_slots{};
constinit struct sigaction program_trap_action{};

Slot& slot_of(std::uint64_t data) { return trap_slots[(data & 0xffff) % trap_slots.size()]; }

void pass_to_program(int number, siginfo_t* info, void* context) {
  const auto& action = program_trap_action;
  if (action.sa_handler == SIG_IGN) return;
  if (action.sa_handler == SIG_DFL) {
    ::sigaction(number, &action, nullptr);
    static_cast<void>(::raise(number));
  } else if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

void on_trap_signal(int number, siginfo_t* info, void* context) {
  // si_perf_data, which follows si_addr.
  const auto data = load<std::uint64_t>(reinterpret_cast<const std::byte*>(&info->si_addr) + sizeof(void*));
  if (info->si_code != trap_perf || data >> 48 != trap_mark >> 48) return pass_to_program(number, info, context);
  const int saved_errno = errno;
  auto& slot = slot_of(data);
  ++slot.users;
  if (slot.data == data) slot.handler(slot.context, context);
  --slot.users;
  errno = saved_errno;
}

void install_trap_handler() {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  struct sigaction action{};
  ::sigaction(SIGTRAP, nullptr, &action);
  // Ours is set again even if it is there: a program that put it back with signal() has dropped its flags.
  if (action.sa_sigaction != on_trap_signal) program_trap_action = action;
  action = {};
  action.sa_sigaction = on_trap_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  ::sigaction(SIGTRAP, &action, nullptr);
}

}  // namespace

TrapSlot::TrapSlot(Handler handler, void* context) {
  install_trap_handler();
  for (std::size_t index = 0; index < trap_slots.size(); ++index) {
    auto& slot = trap_slots[index];
    if (slot.taken.exchange(true)) continue;
    slot.handler = handler;
    slot.context = context;
    slot.data = data_ = trap_mark | std::uint64_t{++slot.generation} << 16 | index;
    return;
  }
  throw Error{"cannot sample another thread", fmt::format("{} are being sampled", trap_slots.size()),
              "remove threads from their sampler when they end"};
}

TrapSlot::~TrapSlot() {
  auto& slot = slot_of(data_);
  slot.data = 0;
  while (slot.users != 0) ::sched_yield();
  slot.taken = false;
}

}  // namespace hodo::sampling
