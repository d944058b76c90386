#include "regions/control/control_server.hpp"

#include <poll.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>

#include "base/core/error.hpp"
#include "kernel/signals.hpp"
#include "regions/control/control.hpp"
#include "regions/markers/process.hpp"

namespace hodo::regions {
namespace {

constexpr int not_listening = -1;
constexpr int about_to_listen = -2;
constinit std::atomic<int> listening_socket = not_listening;

Answer obey(Process& process, const Request& request) {
  if (request.magic != arena_magic) return Answer::bad_request;
  switch (request.verb) {
    case Verb::show: return Answer::done;
    case Verb::start:
      if (!is_valid(request.plan)) return Answer::bad_request;
      return process.start(request.plan, request.timeout_ns, Origin::controller) ? Answer::done
                                                                                 : Answer::under_launcher;
    case Verb::stop: return process.stop() ? Answer::done : Answer::under_launcher;
    case Verb::clear: return process.clear() ? Answer::done : Answer::under_launcher;
  }
  return Answer::bad_request;
}

void answer(Process& process, int connection) noexcept {
  Reply reply;
  Session session;
  limit_waiting(connection, 500);
  try {
    const auto request = std::make_unique<Request>();
    const auto peer = peer_of(connection);
    if (!peer || (peer->uid != 0 && peer->uid != ::geteuid())) {
      reply.answer = Answer::wrong_user;
    } else if (!receive_message(connection, std::as_writable_bytes(std::span{request.get(), 1}))) {
      reply.answer = Answer::bad_request;
    } else {
      reply.answer = obey(process, *request);
      session = process.session();
      if (session.origin == Origin::launcher) reply.answer = Answer::under_launcher;
    }
  } catch (const std::exception& error) {
    reply.answer = Answer::failed;
    std::string_view{error.what()}.copy(reply.message.data(), reply.message.size() - 1);
  }
  const bool has_results = reply.answer == Answer::done && session.arena;
  (void)send_message(connection, bytes_of(reply), has_results ? session.arena->file().fd() : -1);
}

void* serve(void* process) {
  const InsideLibrary inside;
  ::pthread_setname_np(::pthread_self(), "hodo-control");
  const int socket = listening_socket;
  for (;;) {
    // Waiting in accept() would reserve the lowest free descriptor, which the program may be counting on.
    pollfd waiting{socket, POLLIN, 0};
    if (::poll(&waiting, 1, -1) < 0) continue;
    if ((waiting.revents & POLLIN) == 0) break;
    const UniqueFd connection{::accept4(socket, nullptr, nullptr, SOCK_CLOEXEC)};
    if (connection) {
      answer(*static_cast<Process*>(process), connection.get());
    } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
      break;
    } else {
      ::poll(nullptr, 0, 100);  // Out of descriptors or memory, for now.
    }
  }
  listening_socket = not_listening;  // The program has closed it.
  return nullptr;
}

int start_serving_thread(Process& process) {
  const auto inherited_by_thread = kernel::BlockedSignals::all();
  pthread_t thread{};
  const int error = ::pthread_create(&thread, nullptr, serve, &process);
  if (error == 0) ::pthread_detach(thread);
  return error;
}

}  // namespace

void serve_controllers(Process& process) {
  int expected = not_listening;
  if (!listening_socket.compare_exchange_strong(expected, about_to_listen)) return;
  const ControlAddress address{::getpid()};
  UniqueFd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  int error =
      socket && ::bind(socket.get(), address.get(), address.size) == 0 && ::listen(socket.get(), 16) == 0 ? 0 : errno;
  if (error == 0) {
    socket = move_out_of_the_way(std::move(socket));
    listening_socket = socket.get();
    error = start_serving_thread(process);
  }
  if (error != 0) {
    listening_socket = not_listening;
    throw system_error("cannot listen for 'hodo regions'", error);
  }
  socket.release();
}

void forget_controllers() noexcept {
  if (const int socket = listening_socket.exchange(not_listening); socket >= 0) ::close(socket);
}

}  // namespace hodo::regions
