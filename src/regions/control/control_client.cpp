#include "regions/control/control_client.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <csignal>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "regions/markers/environment.hpp"

namespace hodo::regions {
namespace {

constexpr long reply_wait_ms = 5000;

/// Whether the process was started with the variable that opts in.
bool was_told_to_listen(Pid pid) {
  constexpr std::string_view prefix = "HODO_REGIONS_CONTROL=";
  const auto environment = try_read_file(fmt::format("/proc/{}/environ", raw(pid))).value_or("");
  for (const auto entry : split(environment, {"\0", 1})) {
    if (entry.starts_with(prefix)) return means_on(entry.substr(prefix.size()));
  }
  return false;
}

UniqueFd connect_to(Pid pid, const std::string& failure) {
  if (::kill(raw(pid), 0) != 0 && errno == ESRCH) throw Error{failure, "there is no such process"};
  UniqueFd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  if (!socket) throw system_error(failure, errno);
  limit_waiting(socket.get(), reply_wait_ms);
  const ControlAddress address{raw(innermost_pid(pid))};
  if (::connect(socket.get(), address.get(), address.size) != 0) {
    if (errno != ECONNREFUSED) throw system_error(failure, errno);
    if (was_told_to_listen(pid)) {
      throw Error{failure,
                  "it has HODO_REGIONS_CONTROL set, but has passed no marker yet (or is in another network namespace)",
                  "give it some work and try again, or call hodo::regions::allow_control() as it starts"};
    }
    throw Error{failure, "it has not opted in to being controlled, or is in another network namespace",
                "call hodo::regions::allow_control() in it, or start it with HODO_REGIONS_CONTROL=1"};
  }
  const auto peer = peer_of(socket.get());
  if (!peer || peer->pid != raw(pid)) throw Error{failure, "another process has taken the name of its socket"};
  return socket;
}

}  // namespace

std::optional<Arena> ask_process(Pid pid, const Request& request) {
  const auto failure = fmt::format("cannot control process {}", raw(pid));
  const UniqueFd socket = connect_to(pid, failure);
  // A refusal may come before the request has been read, so look for a reply even if sending failed. If the request
  // was left unread, the kernel reports that once before it gives the reply.
  (void)send_message(socket.get(), bytes_of(request));
  Reply reply;
  UniqueFd results;
  const auto receive = [&] {
    return receive_message(socket.get(), std::as_writable_bytes(std::span{&reply, 1}), &results);
  };
  errno = 0;
  if (!receive() && (errno != ECONNRESET || !receive())) {
    throw Error{failure, errno == EAGAIN ? "it does not answer" : "it gave no proper reply",
                "check that it is running and not stopped"};
  }
  switch (reply.magic == arena_magic ? reply.answer : Answer::bad_request) {
    case Answer::done: return results ? std::optional{Arena::receive(std::move(results))} : std::nullopt;
    case Answer::wrong_user: throw Error{failure, "it belongs to another user", "run hodo as that user or as root"};
    case Answer::under_launcher:
      throw Error{failure, "'hodo stat --regions' is measuring it", "start it by itself to control it live"};
    case Answer::failed: throw Error{failure, printable(text_before_nul(bytes_of(reply.message)))};
    case Answer::bad_request: break;
  }
  throw Error{failure, "it speaks another version of the protocol", "use one version of hodo and libhodo"};
}

}  // namespace hodo::regions
