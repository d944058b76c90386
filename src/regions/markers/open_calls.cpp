#include "regions/markers/open_calls.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"

namespace hodo::regions {
namespace {

constexpr std::size_t call_stack_size = (OpenCalls::max_depth + 1) * sizeof(OpenCall);
constexpr std::size_t frames_per_step = 8;

}  // namespace

OpenCalls::OpenCalls() {
  void* memory =
      ::mmap(nullptr, call_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot reserve a stack for regions", errno);
  ::madvise(memory, call_stack_size, MADV_NOHUGEPAGE);
  top_ = last_ready_ = bottom_ = new (memory) OpenCall{};
}

OpenCalls::~OpenCalls() { ::munmap(bottom_, call_stack_size); }

bool OpenCalls::make_room(std::span<Slot> slots) noexcept {
  if (const auto ready = static_cast<std::size_t>(last_ready_ - bottom_); ready < max_depth) {
    const std::size_t more = std::min(std::max(ready, frames_per_step), max_depth - ready);
    std::uninitialized_value_construct_n(last_ready_ + 1, more);
    last_ready_ += more;
    return true;
  }
  RegionId commonest = RegionId::none;
  for (const OpenCall& call : open()) {
    if (++slots[raw(call.id)].open_calls > slots[raw(commonest)].open_calls) commonest = call.id;
  }
  for (const OpenCall& call : open()) slots[raw(call.id)].open_calls = 0;
  fold(commonest);
  return has_room();
}

void OpenCalls::fold(RegionId id) noexcept {
  OpenCall* outermost = nullptr;
  OpenCall* kept = bottom_;
  for (OpenCall& call : open()) {
    if (call.id != id || outermost == nullptr) {
      *++kept = call;
      if (call.id == id) outermost = kept;
      continue;
    }
    outermost->folded += 1 + call.folded;
    add_to(outermost->repeated, call.repeated);
    add_to(kept->children, call.children);
    kept->gaps += call.gaps;
    outermost->is_unusual = kept->is_unusual = kept->has_children = true;
  }
  std::fill(kept + 1, top_ + 1, OpenCall{});
  top_ = kept;
}

OpenCall* OpenCalls::find(RegionId id, OpenCall* from, RegionId barrier) const noexcept {
  for (OpenCall* call = from; call != bottom_; --call) {
    if (call->id == id) return call;
    if (call->id == barrier) break;
  }
  return nullptr;
}

void OpenCalls::remove(OpenCall* call) noexcept {
  if (call != top_) {
    std::copy(call + 1, top_ + 1, call);
    *top_ = {};
  }
  --top_;
}

void OpenCalls::clear() noexcept {
  std::fill(bottom_, top_ + 1, OpenCall{});
  top_ = bottom_;
}

}  // namespace hodo::regions
