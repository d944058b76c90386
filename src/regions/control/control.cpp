#include "regions/control/control.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

namespace hodo::regions {

ControlAddress::ControlAddress(pid_t pid) {
  address.sun_family = AF_UNIX;
  const char* end = fmt::format_to(address.sun_path + 1, "hodo-regions-{}", pid);
  size = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&address));
}

std::optional<ucred> peer_of(int socket) noexcept {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

void limit_waiting(int socket, long milliseconds) noexcept {
  const timeval limit{milliseconds / 1000, milliseconds % 1000 * 1000};
  ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

bool send_message(int socket, Bytes message, int fd) noexcept {
  iovec part{const_cast<std::byte*>(message.data()), message.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof fd)> control{};
  if (fd >= 0) {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }
  return ::sendmsg(socket, &header, MSG_NOSIGNAL) == static_cast<ssize_t>(message.size());
}

bool receive_message(int socket, std::span<std::byte> message, UniqueFd* fd) noexcept {
  iovec part{message.data(), message.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  if (fd != nullptr) {
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));  // The kernel closes any more than one.
  }
  const ssize_t size = ::recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = size >= 0 && fd != nullptr ? CMSG_FIRSTHDR(&header) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int))) {
    *fd = UniqueFd{load<int>(reinterpret_cast<const std::byte*>(CMSG_DATA(rights)))};
  }
  return size == static_cast<ssize_t>(message.size()) && (header.msg_flags & MSG_TRUNC) == 0;
}

}  // namespace hodo::regions
