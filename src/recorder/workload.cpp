#include "recorder/workload.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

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
  family_.emplace(command, options);
}

void Workload::release(kernel::Attendant* attendant, const std::function<void()>& attend) {
  if (family_)
    attendant != nullptr ? attendant->release(family_->command(), attend) : family_->command().release(attend);
  released_ = true;
}

void Workload::interrupt(kernel::CaughtSignal signal) {
  interrupted_by_ = signal.number;
  if (family_ && !signal.from_terminal) family_->command().send_signal(signal.number);
}

std::optional<int> Workload::own_status() {
  const auto status = family_ && interrupted_by_ == 0 ? family_->command().try_wait() : std::nullopt;
  return status ? std::optional{status->shell_code()} : std::nullopt;
}

int Workload::end(kernel::SignalWatch& signals, bool was_cut_short) {
  if (!released_) family_.reset();
  if (!family_) return 0;
  const auto own = family_->command().try_wait();
  const auto wait = [&] {
    constexpr int moment_ms = 5;
    pollfd entry{signals.fd(), POLLIN, 0};
    const auto signal = ::poll(&entry, 1, moment_ms) > 0 ? signals.take() : std::nullopt;
    return !signal || !asks_to_end(*signal);
  };
  if (!own || was_cut_short || interrupted_by_ != 0) family_->terminate(std::chrono::seconds{10}, wait);
  if (own) return own->shell_code();
  const auto status = family_->command().wait();
  if (status.signal != SIGTERM && status.signal != SIGKILL) return status.shell_code();
  return interrupted_by_ != 0 ? 128 + interrupted_by_ : 0;
}

}  // namespace hodo::recorder
