#include "regions/markers/frame_stack.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"

namespace hodo::regions {
namespace {

constexpr std::size_t frame_stack_size = (FrameStack::max_depth + 1) * sizeof(Frame);
constexpr std::size_t frames_per_step = 8;

}  // namespace

FrameStack::FrameStack() {
  void* memory =
      ::mmap(nullptr, frame_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot reserve a stack for regions", errno);
  ::madvise(memory, frame_stack_size, MADV_NOHUGEPAGE);
  top_ = last_ready_ = bottom_ = new (memory) Frame{};
}

FrameStack::~FrameStack() { ::munmap(bottom_, frame_stack_size); }

bool FrameStack::make_room(std::span<Slot> slots) noexcept {
  if (const auto ready = static_cast<std::size_t>(last_ready_ - bottom_); ready < max_depth) {
    const std::size_t more = std::min(std::max(ready, frames_per_step), max_depth - ready);
    std::uninitialized_value_construct_n(last_ready_ + 1, more);
    last_ready_ += more;
    return true;
  }
  RegionId commonest = RegionId::none;
  for (const Frame& frame : open()) {
    if (++slots[raw(frame.id)].frames > slots[raw(commonest)].frames) commonest = frame.id;
  }
  for (const Frame& frame : open()) slots[raw(frame.id)].frames = 0;
  fold(commonest);
  return has_ready_frame();
}

void FrameStack::fold(RegionId id) noexcept {
  Frame* outermost = nullptr;
  Frame* kept = bottom_;
  for (Frame& frame : open()) {
    if (frame.id != id || outermost == nullptr) {
      *++kept = frame;
      if (frame.id == id) outermost = kept;
      continue;
    }
    outermost->folded += 1 + frame.folded;
    add_to(outermost->repeated, frame.repeated);
    add_to(kept->children, frame.children);
    kept->gaps += frame.gaps;
    outermost->is_unusual = kept->is_unusual = kept->has_children = true;
  }
  std::fill(kept + 1, top_ + 1, Frame{});
  top_ = kept;
}

Frame* FrameStack::find(RegionId id, Frame* from, RegionId barrier) const noexcept {
  for (Frame* frame = from; frame != bottom_; --frame) {
    if (frame->id == id) return frame;
    if (frame->id == barrier) break;
  }
  return nullptr;
}

void FrameStack::remove(Frame* frame) noexcept {
  if (frame != top_) {
    std::copy(frame + 1, top_ + 1, frame);
    *top_ = {};
  }
  --top_;
}

void FrameStack::clear() noexcept {
  std::fill(bottom_, top_ + 1, Frame{});
  top_ = bottom_;
}

}  // namespace hodo::regions
