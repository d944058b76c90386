#include "cli/piped_input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "cli/outcome.hpp"
#include "perfdata/container.hpp"

namespace hodo::cli {
namespace {

bool writes_to_our_pipe(const ProcessFacts& process) {
  const auto output = fmt::format("/proc/{}/fd/1", raw(process.pid));
  // The descriptors of another user's process are hidden, but sudo is still in our pipeline's process group.
  const bool changes_user = process.name == "sudo" || process.name == "doas" || process.name == "su";
  return is_same_file(STDIN_FILENO, output) || (changes_user && process.group == ::getpgrp());
}

/// Whether a process that started at about the same time as this one, and is not its ancestor, has the pipe as its
/// output.
bool has_new_writer() {
  constexpr std::uint64_t same_time_ns = 2'000'000'000;
  auto processes = all_processes();
  std::optional<std::uint64_t> own_start_ns;
  for (Pid pid{::getpid()};;) {
    const auto ancestor = std::ranges::find(processes, pid, &ProcessFacts::pid);
    if (ancestor == processes.end()) break;
    own_start_ns = own_start_ns.value_or(ancestor->start_ns);
    pid = ancestor->parent;
    processes.erase(ancestor);
  }
  return own_start_ns && std::ranges::any_of(processes, [&](const ProcessFacts& process) {
           return process.is_running && process.start_ns + same_time_ns >= *own_start_ns && writes_to_our_pipe(process);
         });
}

bool has_data_or_end(int wait_ms) {
  pollfd entry{STDIN_FILENO, POLLIN, 0};
  return TEMP_FAILURE_RETRY(::poll(&entry, 1, wait_ms)) > 0;
}

ssize_t peek_into_pipe(std::span<std::byte> buffer) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return 0;
  const UniqueFd out{ends[0]};
  const UniqueFd in{ends[1]};
  return ::tee(STDIN_FILENO, in.get(), buffer.size(), SPLICE_F_NONBLOCK) > 0
             ? ::read(out.get(), buffer.data(), buffer.size())
             : 0;
}

}  // namespace

bool standard_input_has_recording(std::string_view alternative) {
  constexpr int setting_up_ms = 2;
  constexpr int patience_ms = 1000;
  struct stat status{};
  std::array<std::byte, 8> start{};
  const auto is_magic = [&](ssize_t size) { return size == std::ssize(start) && perfdata::has_magic(start); };
  if (::fstat(STDIN_FILENO, &status) != 0) return false;
  if (S_ISREG(status.st_mode)) return is_magic(::pread(STDIN_FILENO, start.data(), start.size(), 0));
  if (!S_ISFIFO(status.st_mode)) return false;

  const bool has_alternative = ::access(std::string{alternative}.c_str(), F_OK) == 0;
  // A shell starts the writer first, but it may not yet have set up its output.
  const bool is_awaited = !has_data_or_end(has_alternative ? setting_up_ms : patience_ms) && has_new_writer();
  for (bool goes_on = is_awaited; goes_on;) goes_on = !has_data_or_end(patience_ms) && has_new_writer();
  if (is_magic(peek_into_pipe(start))) return true;
  if (is_awaited && has_alternative)
    notice(fmt::format("no recording came on standard input, so reading {}", alternative));
  return false;
}

}  // namespace hodo::cli
