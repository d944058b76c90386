#include "kernel/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

#include "base/core/environment.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

constexpr int cannot_run_status = 127;

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  return pointers;
}

std::vector<char*> environment_with(const std::vector<std::string>& additions) {
  std::vector<char*> entries = c_strings(additions);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    const auto name = text.substr(0, text.find('=') + 1);
    const auto replaces = [&](const std::string& addition) { return !name.empty() && addition.starts_with(name); };
    if (std::none_of(additions.begin(), additions.end(), replaces)) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

/// Runs between fork and exec, so it makes only system calls.
[[noreturn]] void exec_when_released(int gate, char* const* argv, char* const* envp, const ChildOptions& options) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(gate, &go, 1)) != 1) ::_exit(cannot_run_status);

  for (const int fd : options.keep_open) ::fcntl(fd, F_SETFD, 0);
  if (options.stdout_fd >= 0) ::dup2(options.stdout_fd, STDOUT_FILENO);
  if (rlimit limit{}; options.descriptor_limit && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = *options.descriptor_limit;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  const sigset_t mask = options.signal_mask.value_or(sigset_t{});
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);

  ::execvpe(argv[0], argv, envp);
  const int code = errno;
  ::send(gate, &code, sizeof code, MSG_NOSIGNAL);
  ::_exit(cannot_run_status);
}

Error cannot_run(std::string_view program, int code, std::string remedy) {
  return system_error(fmt::format("cannot run '{}'", program), code, std::move(remedy));
}

}  // namespace

Child::Child(pid_t pid, UniqueFd gate, std::string program)
    : pid_{pid}, gate_{std::move(gate)}, program_{std::move(program)} {}

Child::Child(Child&& other) noexcept
    : pid_{std::exchange(other.pid_, -1)},
      gate_{std::move(other.gate_)},
      pidfd_{std::move(other.pidfd_)},
      program_{std::move(other.program_)},
      status_{other.status_} {}

Child::~Child() {
  if (pid_ < 0 || status_) return;
  send_signal(SIGKILL);
  reap(0);
}

Child Child::hold(const std::vector<std::string>& command, const ChildOptions& options) {
  if (command.empty()) throw Error{"cannot run a program", "the command is empty", "name one after '--'"};
  std::vector<char*> argv = c_strings(command);
  argv.push_back(nullptr);
  const std::vector<char*> envp = environment_with(options.environment);

  // If whoever started us ignores SIGCHLD, the kernel would throw the exit status away.
  struct sigaction on_child{};
  ::sigaction(SIGCHLD, nullptr, &on_child);
  if (on_child.sa_handler == SIG_IGN) static_cast<void>(::signal(SIGCHLD, SIG_DFL));

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw cannot_run(command[0], errno, "raise 'ulimit -n'");
  }
  UniqueFd ours{ends[0]};
  const UniqueFd theirs{ends[1]};
  const pid_t pid = ::fork();
  if (pid < 0) throw cannot_run(command[0], errno, "check 'ulimit -u' and free memory");
  if (pid == 0) {
    ::close(ours.get());
    exec_when_released(theirs.get(), argv.data(), envp.data(), options);
  }
  Child child{pid, std::move(ours), command[0]};
  if (!options.cpus.empty() && !pin_thread(pid, options.cpus)) {
    throw Error{fmt::format("cannot pin '{}' to CPUs {}", command[0], fmt::join(options.cpus, ",")),
                "they are offline or outside this process's cpuset", "choose CPUs that 'taskset -cp $$' lists"};
  }
  return child;
}

void Child::release(const std::function<void()>& attend) {
  const char go = 1;
  ::send(gate_.get(), &go, 1, MSG_NOSIGNAL);
  constexpr int patience_ms = 10;
  for (pollfd gate{gate_.get(), POLLIN, 0}; attend && ::poll(&gate, 1, patience_ms) == 0;) attend();
  int code = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(::read(gate_.get(), &code, sizeof code));
  gate_.reset();
  if (size != sizeof code) return;
  reap(0);
  throw cannot_run(program_, code, code == ENOENT ? "check its name and PATH" : "check that it is an executable file");
}

int Child::pidfd() {
  if (!pidfd_) pidfd_ = open_pidfd(pid_);
  return pidfd_.get();
}

void Child::send_signal(int number) const noexcept {
  if (pid_ > 0 && !status_) ::kill(pid_, number);
}

/// If we trace it, every wait reports its stops too. One that is taken from the Tracer is never resumed, and its signal
/// is lost.
void Child::reap(int flags) noexcept {
  while (!status_) {
    siginfo_t info{};
    if (TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT | flags)) != 0 ||
        info.si_pid == 0 || (info.si_code == CLD_TRAPPED && flags == WNOHANG))
      return;
    int status = 0;
    rusage usage{};
    if (TEMP_FAILURE_RETRY(::wait4(pid_, &status, flags, &usage)) != pid_) return;
    if (WIFSTOPPED(status)) {
      ::ptrace(PTRACE_DETACH, pid_, nullptr, status >> 16 == 0 ? long{WSTOPSIG(status)} : 0L);
    } else {
      status_ = ExitStatus{WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                           static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
    }
  }
}

ExitStatus Child::wait() {
  reap(0);
  if (!status_) throw Error{fmt::format("cannot wait for '{}'", program_), "something else has reaped it", ""};
  return *status_;
}

std::optional<ExitStatus> Child::try_wait() {
  reap(WNOHANG);
  return status_;
}

std::filesystem::path real_program(const std::string& name) {
  std::error_code absent;
  for (const auto folder : split(name.find('/') == std::string::npos ? environment_value("PATH") : "", ":")) {
    const auto path = std::filesystem::path{folder} / name;
    if (::access(path.c_str(), X_OK) == 0) return std::filesystem::canonical(path, absent);
  }
  auto path = std::filesystem::canonical(name, absent);
  return absent ? std::filesystem::path{name} : path;
}

UniqueFd open_pidfd(pid_t pid) {
  const long fd = ::syscall(SYS_pidfd_open, pid, 0);
  if (fd >= 0) return UniqueFd{static_cast<int>(fd)};
  const int code = errno;
  throw system_error(fmt::format("cannot watch process {}", pid), code,
                     code == ENOSYS ? "use Linux 5.3 or later" : "check the id with 'ps', and 'ulimit -n'");
}

}  // namespace hodo::kernel
