// What `hodo regions` and a program say to each other: one request and one reply, of fixed sizes, over a socket in the
// abstract namespace, which has no file and vanishes with the program. The reply carries the arena's descriptor.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <optional>

#include "base/core/bytes.hpp"
#include "base/io/unique_fd.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {

enum class Verb : std::uint64_t { show, start, stop, clear };

struct Request {
  std::uint64_t magic = arena_magic;
  Verb verb = Verb::show;
  std::uint64_t timeout_ns = 0;
  RegionPlan plan{};
};

enum class Answer : std::uint64_t { done, wrong_user, bad_request, under_launcher, failed };

struct Reply {
  std::uint64_t magic = arena_magic;
  Answer answer = Answer::done;
  std::array<char, 256> message{};
};

struct ControlAddress {
  sockaddr_un address{};
  socklen_t size = 0;

  /// `pid` is the one that the program knows itself by.
  explicit ControlAddress(pid_t pid);
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

/// Who is at the other end, as the kernel says.
[[nodiscard]] std::optional<ucred> peer_of(int socket) noexcept;
void limit_waiting(int socket, long milliseconds) noexcept;

/// `fd` is -1 for none. Never raises SIGPIPE.
[[nodiscard]] bool send_message(int socket, Bytes message, int fd = -1) noexcept;
/// False unless a message of exactly this size came. Descriptors are taken only if `fd` asks for one.
[[nodiscard]] bool receive_message(int socket, std::span<std::byte> message, UniqueFd* fd = nullptr) noexcept;

}  // namespace hodo::regions
