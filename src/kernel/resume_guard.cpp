#include "kernel/resume_guard.hpp"

#include <sys/mman.h>

#include <bit>
#include <csignal>

namespace hodo::kernel {
namespace {

constexpr int tid_words = (1 << 22) / 64;  // No thread id reaches 2^22.
constexpr std::size_t tid_bitmap_bytes = tid_words * sizeof(std::uint64_t);

void resume_listed(const std::uint64_t* listed) {
  for (int word = 0; word < tid_words; ++word) {
    for (auto bits = listed[word]; bits != 0; bits &= bits - 1) ::kill(word * 64 + std::countr_zero(bits), SIGCONT);
  }
}

std::uint64_t* map_bits() {
  void* memory = ::mmap(nullptr, tid_bitmap_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  return static_cast<std::uint64_t*>(memory);
}

void unmap_bits(std::uint64_t* bits) { ::munmap(bits, tid_bitmap_bytes); }

}  // namespace

ResumeGuard::ResumeGuard()
    : listed_{map_bits(), unmap_bits}, guard_{"resume-guard", [this] { resume_listed(listed_.get()); }} {}

ResumeGuard::~ResumeGuard() { resume_listed(listed_.get()); }

void ResumeGuard::add(pid_t tid) noexcept { listed_.get()[tid / 64] |= std::uint64_t{1} << tid % 64; }

void ResumeGuard::remove(pid_t tid) noexcept { listed_.get()[tid / 64] &= ~(std::uint64_t{1} << tid % 64); }

}  // namespace hodo::kernel
