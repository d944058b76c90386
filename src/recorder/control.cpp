#include "recorder/control.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::recorder {
namespace {

UniqueFd open_control_fifo(const std::string& path) {
  const auto failure = fmt::format("cannot use '{}' for control", path);
  // Being a writer too, we neither wait for the other side nor see an end when it closes.
  UniqueFd fifo{::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  if (!fifo) throw system_error(failure, errno, "make it with mkfifo");
  struct stat status{};
  if (::fstat(fifo.get(), &status) != 0 || !S_ISFIFO(status.st_mode)) {
    throw Error{failure, "it is no FIFO", "make it with mkfifo"};
  }
  return fifo;
}

UniqueFd copy_control_fd(const std::string& number) {
  const auto fd = parse_unsigned(number).value_or(UINT64_MAX);
  UniqueFd copy{fd > INT_MAX ? -1 : ::fcntl(static_cast<int>(fd), F_DUPFD_CLOEXEC, 0)};
  if (!copy) throw Error{fmt::format("cannot use descriptor '{}' for control", number), "it is not open"};
  return copy;
}

}  // namespace

Control::Control(const std::string& where) {
  if (where.empty()) return;
  const auto ends = split(std::string_view{where}.substr(where.find(':') + 1), ",");
  const bool is_fifo = where.starts_with("fifo:");
  if ((!is_fifo && !where.starts_with("fd:")) || ends.empty() || ends.size() > 2) {
    throw UsageError{fmt::format("bad control '{}'", where), "", "write fifo:COMMANDS[,ACKS] or fd:COMMANDS[,ACKS]"};
  }
  const auto open = is_fifo ? open_control_fifo : copy_control_fd;
  commands_ = open(std::string{ends[0]});
  if (ends.size() == 2) acknowledgements_ = open(std::string{ends[1]});
}

void Control::receive() {
  std::array<char, 256> buffer{};
  const auto size = ::read(fd(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size > 0) received_.append(buffer.data(), static_cast<std::size_t>(size));
  if (size <= 0) commands_.reset();
  // As for perf, a command that nothing follows needs no newline.
  if (size < std::ssize(buffer) || received_.size() > 4096) received_ += '\n';
}

std::optional<Control::Command> Control::next() {
  constexpr std::string_view ends{"\n\0", 2};
  for (auto end = received_.find_first_of(ends); end != std::string::npos; end = received_.find_first_of(ends)) {
    const auto word = to_lower(trim(std::string_view{received_}.substr(0, end)));
    received_.erase(0, end + 1);
    if (word == "enable") return Command::enable;
    if (word == "disable") return Command::disable;
    if (word == "stop") return Command::stop;
    if (word == "ping") return Command::ping;
    if (word == "snapshot") return Command::snapshot;
    if (!word.empty()) return Command::unknown;
  }
  return std::nullopt;
}

void Control::acknowledge() const {
  // A client that never reads them must not stall the recording. perf's clients expect the NUL.
  pollfd room{acknowledgements_.get(), POLLOUT, 0};
  if (::poll(&room, 1, 0) == 1) static_cast<void>(write_fully(room.fd, bytes_of("ack\n")));
}

}  // namespace hodo::recorder
