// The measured program: forked, then held before exec until its events are open.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/core/error.hpp"
#include "base/io/unique_fd.hpp"

namespace hodo::kernel {

struct ChildOptions {
  std::vector<std::string> environment{};  ///< "NAME=value", added to ours or replacing it.
  std::vector<int> cpus{};                 ///< Pins the program; empty leaves it free.
  std::vector<int> keep_open{};            ///< Descriptors that the program inherits despite close-on-exec.
  int stdout_fd = -1;                      ///< Becomes its standard output; -1 shares ours.
  std::optional<sigset_t> signal_mask{};   ///< By default nothing is blocked.
  std::optional<std::uint64_t> descriptor_limit{};
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< The signal that killed it, or 0.
  std::uint64_t max_resident_bytes = 0;

  /// As a shell reports it: the code, or 128 plus the signal.
  [[nodiscard]] int shell_code() const noexcept { return signal != 0 ? 128 + signal : code; }
};

class Child {
 public:
  /// Forks. The child waits for release(), so open its events now, with `enable_on_exec`.
  [[nodiscard]] static Child hold(const std::vector<std::string>& command, const ChildOptions& options = {});

  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills and reaps a child that has not been waited for.
  ~Child();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  /// Lets it exec, and returns when it has. Throws an Error if the program cannot be run. A signal stops a
  /// traced child on its way there, so its tracer must pass `attend`, which is called while the wait goes on.
  void release(const std::function<void()>& attend = {});
  /// Readable once the child has ended.
  [[nodiscard]] int pidfd();
  /// Does nothing once the child has been waited for.
  void send_signal(int number) const noexcept;
  /// Blocks until it ends. Later calls give the same answer.
  ExitStatus wait();
  [[nodiscard]] std::optional<ExitStatus> try_wait();
  [[nodiscard]] bool was_collected() const noexcept { return status_.has_value(); }

 private:
  Child(pid_t pid, UniqueFd gate, std::string program);
  void reap(int flags) noexcept;

  pid_t pid_;
  UniqueFd gate_;  ///< A byte to the child releases it; back comes an errno, or end of file after exec.
  UniqueFd pidfd_;
  std::string program_;
  std::optional<ExitStatus> status_;
};

/// The file that a command of this name would run, with links followed; the name itself if there is none.
[[nodiscard]] std::filesystem::path real_program(const std::string& name);

/// A descriptor that becomes readable when any process ends. Throws an Error if there is no such process.
[[nodiscard]] UniqueFd open_pidfd(pid_t pid);

}  // namespace hodo::kernel
