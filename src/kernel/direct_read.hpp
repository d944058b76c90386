#pragma once

#include <sys/syscall.h>

#include <cstddef>

namespace hodo::kernel {

/// read(), made in place: it is no cancellation point, leaves errno alone, and adds no return for the CPU to mispredict
/// after the kernel has flushed its predictions. Gives the bytes read, or minus the error.
[[nodiscard, gnu::always_inline]] inline long direct_read(int fd, void* buffer, std::size_t size) noexcept {
#if defined(__x86_64__)
  long result = SYS_read;
  asm volatile("syscall" : "+a"(result) : "D"(long{fd}), "S"(buffer), "d"(size) : "rcx", "r11", "memory");
  return result;
#else
  register long number asm("x8") = SYS_read;
  register long result asm("x0") = fd;
  register void* second asm("x1") = buffer;
  register std::size_t third asm("x2") = size;
  asm volatile("svc 0" : "+r"(result) : "r"(number), "r"(second), "r"(third) : "memory");
  return result;
#endif
}

}  // namespace hodo::kernel
