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

bool holds_our_pipe(const ProcessFacts& process) {
  const auto folder = fmt::format("/proc/{}/fd/", raw(process.pid));
  // Under sudo its descriptors are hidden, but it is still in our pipeline's process group.
  if (::access(folder.c_str(), R_OK) != 0) return process.group == ::getpgrp();
  return std::ranges::any_of(list_folder(folder), [&](const std::string& fd) {
    struct stat link{};
    return is_same_file(STDIN_FILENO, folder + fd) && ::lstat((folder + fd).c_str(), &link) == 0 &&
           (link.st_mode & S_IWUSR) != 0;
  });
}

/// Whether a process that started at about the same time as this one, and is not its ancestor, can write to the pipe.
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
           return process.is_running && process.start_ns + same_time_ns >= *own_start_ns && holds_our_pipe(process);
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
  constexpr int moment_ms = 2000;
  struct stat status{};
  std::array<std::byte, 8> start{};
  const auto is_magic = [&](ssize_t size) { return size == std::ssize(start) && perfdata::has_magic(start); };
  if (::fstat(STDIN_FILENO, &status) != 0) return false;
  if (S_ISREG(status.st_mode)) return is_magic(::pread(STDIN_FILENO, start.data(), start.size(), 0));
  if (!S_ISFIFO(status.st_mode)) return false;

  const bool is_awaited = !has_data_or_end(0) && has_new_writer();
  const bool has_alternative = ::access(std::string{alternative}.c_str(), F_OK) == 0;
  has_data_or_end(is_awaited ? -1 : has_alternative ? 0 : moment_ms);
  if (is_magic(peek_into_pipe(start))) return true;
  if (is_awaited && has_alternative)
    notice(fmt::format("no recording came on standard input, so reading {}", alternative));
  return false;
}

}  // namespace hodo::cli
