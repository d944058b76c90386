#include "recorder/blocked_thread.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <vector>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"
#include "perfdata/wait_causes.hpp"
#include "recorder/system_calls.hpp"

namespace hodo::recorder {
namespace {

using perfdata::WaitCause;
using Arguments = std::array<std::uint64_t, 6>;

std::string task_file(Pid pid, Tid tid, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", raw(pid), raw(tid), name);
}

/// Returns how much it could read. The kernel gives each piece whole or not at all, so each is a page.
std::size_t read_memory(Tid tid, std::uint64_t address, std::span<std::byte> room) {
  std::vector<iovec> pages;
  for (std::size_t done = 0; done < room.size(); done += pages.back().iov_len) {
    const std::size_t to_page_end = kernel::page_size() - (address + done) % kernel::page_size();
    pages.push_back({reinterpret_cast<void*>(address + done),
                     std::min(to_page_end, room.size() - done)});  // NOLINT(performance-no-int-to-ptr)
  }
  const iovec ours{room.data(), room.size()};
  return static_cast<std::size_t>(
      std::max<ssize_t>(::process_vm_readv(raw(tid), &ours, 1, pages.data(), pages.size(), 0), 0));
}

template <class Value>
Value read_value(Tid tid, std::uint64_t address) {
  Value value{};
  read_memory(tid, address, std::as_writable_bytes(std::span{&value, 1}));
  return value;
}

void describe_futex(Pid pid, Tid tid, const Arguments& arguments, perfdata::ThreadLook& look) {
  constexpr std::uint32_t contended = 2;
  constexpr std::uint64_t owner_offset = 8;
  const auto [address, operation, expected] =
      std::tuple{arguments[0], arguments[1], static_cast<std::uint32_t>(arguments[2])};
  const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  const auto is_thread = [&](std::uint32_t id) {
    return id != 0 && id != static_cast<std::uint32_t>(raw(tid)) &&
           is_folder(task_file(pid, Tid{static_cast<std::int32_t>(id)}, ""));
  };
  std::uint32_t holder = 0;
  if (command == FUTEX_LOCK_PI) {
    holder = read_value<std::uint32_t>(tid, address) & FUTEX_TID_MASK;
  } else if (expected == contended) {
    holder = read_value<std::uint32_t>(tid, address + owner_offset);  // Where a mutex of glibc's has it.
  } else if ((operation & FUTEX_PRIVATE_FLAG) == 0 && is_thread(expected)) {
    holder = expected;  // The kernel clears a thread's id when it ends.
    look.cause = WaitCause::child;
  }
  if (is_thread(holder)) look.holder = Tid{static_cast<std::int32_t>(holder)};
}

WaitCause cause_of_descriptor(Pid pid, Tid tid, std::uint64_t descriptor) {
  struct stat status{};
  const bool is_known = ::stat(task_file(pid, tid, fmt::format("fd/{}", descriptor)).c_str(), &status) == 0;
  return is_known && S_ISSOCK(status.st_mode) ? WaitCause::network : WaitCause::file;
}

void describe_call(Pid pid, Tid tid, std::int64_t number, const Arguments& arguments, perfdata::ThreadLook& look) {
  // Outside a system call, it is in a page fault or is stopped.
  const std::string name = number < 0 ? "" : system_call_name(number);
  name.copy(look.system_call.data(), look.system_call.size() - 1);
  look.cause = perfdata::cause_by_name(name);
  if (look.cause == WaitCause::unknown) look.cause = WaitCause::other;
  if (name == "futex") describe_futex(pid, tid, arguments, look);
  if (name.starts_with("read") || name.starts_with("write")) look.cause = cause_of_descriptor(pid, tid, arguments[0]);
  if (name.find("select") != std::string::npos && arguments[0] == 0) look.cause = WaitCause::sleep;
  if (name == "poll" || name == "ppoll")
    look.cause = arguments[1] == 0 ? WaitCause::sleep
                                   : cause_of_descriptor(pid, tid, read_value<std::uint32_t>(tid, arguments[0]));
}

/// Anyone may read a thread's state.
std::optional<BlockedThread> look_at_state(Pid pid, Tid tid) {
  const std::string line = try_read_file(task_file(pid, tid, "stat")).value_or("");
  const auto rest = trim(std::string_view{line}.substr(line.rfind(')') + 1));
  if (rest.empty() || rest[0] == 'Z' || rest[0] == 'X') return std::nullopt;
  return BlockedThread{.look = {.cause = rest[0] == 'R' ? WaitCause::runnable : WaitCause::unknown}};
}

}  // namespace

std::optional<BlockedThread> look_at_thread(Pid pid, Tid tid, std::span<std::byte> stack) {
  const std::string path = task_file(pid, tid, "syscall");
  const auto line = try_read_file(path);
  // The number, six arguments if it is in a call, the stack pointer and the program counter.
  const auto words = split(line ? *line : std::string_view{}, " \n");
  if (words.size() == 1) return BlockedThread{};
  const auto word = [&](std::size_t index) { return parse_hex(words[index]).value_or(0); };
  if (words.size() < 3 || word(words.size() - 1) == 0) {
    auto found = look_at_state(pid, tid);
    if (found) found->was_refused = !line;
    return found;
  }
  BlockedThread found{.stack_pointer = RuntimeAddress{word(words.size() - 2)},
                      .program_counter = RuntimeAddress{word(words.size() - 1)}};
  Arguments arguments{};
  for (std::size_t index = 1; index + 2 < words.size() && index <= arguments.size(); ++index)
    arguments[index - 1] = word(index);
  const auto number = parse_unsigned(words[0]);
  describe_call(pid, tid, number ? static_cast<std::int64_t>(*number) : -1, arguments, found.look);
  found.stack_size = read_memory(tid, raw(found.stack_pointer), stack) / 8 * 8;
  return try_read_file(path) == line ? found : BlockedThread{};
}

std::uint64_t run_delay_of(Pid pid, Tid tid) {
  const std::string line = try_read_file(task_file(pid, tid, "schedstat")).value_or("");
  const auto words = split(line, " \n");
  return (words.size() == 3 ? parse_unsigned(words[1]) : std::nullopt).value_or(perfdata::ThreadLook::no_delay);
}

}  // namespace hodo::recorder
