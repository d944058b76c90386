#include "recorder/workload.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text/text.hpp"

namespace hodo::recorder {
namespace {

void require_program(const std::string& name) {
  std::vector<std::string> paths{name};
  if (name.find('/') == std::string::npos) {
    const char* search = std::getenv("PATH");
    const auto folders = fmt::format(":{}:", search != nullptr ? search : "/bin:/usr/bin");
    if (folders.find("::") == std::string::npos) paths.clear();  // An empty entry means this folder.
    for (const auto folder : split(folders, ":")) paths.push_back(fmt::format("{}/{}", folder, name));
  }
  int code = ENOENT;
  for (const auto& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0) return;
    code = EACCES;
  }
  throw system_error(fmt::format("cannot run '{}'", name), code,
                     code == ENOENT ? "check its name and PATH" : "check that it is an executable file");
}

}  // namespace

bool asks_to_end(kernel::CaughtSignal signal) {
  return signal.number == SIGINT || signal.number == SIGTERM || signal.number == SIGHUP || signal.number == SIGQUIT;
}

Workload::Workload(const std::vector<std::string>& command, const kernel::ChildOptions& options) {
  if (command.empty()) return;
  // Found only by exec, a misspelt name would have pushed the user's earlier recording aside for nothing.
  require_program(command[0]);
  child_.emplace(kernel::Child::hold(command, options));
}

void Workload::release(const std::function<void()>& attend) {
  if (child_) child_->release(attend);
  released_ = true;
}

void Workload::interrupt(kernel::CaughtSignal signal) {
  interrupted_by_ = signal.number;
  if (child_ && !signal.from_terminal) child_->send_signal(signal.number);
}

std::optional<int> Workload::own_status() {
  const auto status = child_ && interrupted_by_ == 0 ? child_->try_wait() : std::nullopt;
  return status ? std::optional{status->shell_code()} : std::nullopt;
}

int Workload::end(kernel::SignalWatch& signals) {
  constexpr int patience_ms = 10'000;
  if (!released_) child_.reset();
  if (!child_) return 0;
  if (const auto status = child_->try_wait()) return status->shell_code();
  child_->send_signal(SIGTERM);
  std::array<pollfd, 2> entries{{{fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  while (::poll(entries.data(), entries.size(), patience_ms) > 0 && entries[0].revents == 0) {
    if (const auto signal = signals.take(); signal && asks_to_end(*signal)) break;
  }
  child_->send_signal(SIGKILL);
  const auto status = child_->wait();
  if (status.signal != SIGTERM && status.signal != SIGKILL) return status.shell_code();
  return interrupted_by_ != 0 ? 128 + interrupted_by_ : 0;
}

}  // namespace hodo::recorder
