#pragma once

#include <cstdint>

namespace hodo::regions {

/// A region's name, as a number that is the same for all threads of a process.
enum class RegionId : std::uint32_t { none, pause, calibration, first_named };

/// What a thread's markers do at present. `hodo_detail_gate` points to one, or is null for "nothing". These are plain
/// pointers, not virtual functions, because a Meter changes them to suit its counters.
struct Gate {
  /// `site` holds the region's id, or 0 until `name` has been looked up. Returns the id, or 0 if nothing began.
  std::uint32_t (*enter)(Gate* self, std::uint32_t* site, const char* name) noexcept;
  /// False if no such region is open.
  bool (*leave)(Gate* self, std::uint32_t id, std::uint64_t items) noexcept;
};

/// Makes the calling thread look at the state of the process again at its next marker.
void request_attention() noexcept;

/// Marks the calling thread as being inside the library. The program's allocator may have markers of its own, and they
/// must not take our locks again. Also keeps the program's errno, and puts off cancellation.
class InsideLibrary {
 public:
  InsideLibrary() noexcept;
  InsideLibrary(const InsideLibrary&) = delete;
  InsideLibrary& operator=(const InsideLibrary&) = delete;
  ~InsideLibrary();

  [[nodiscard]] bool is_reentry() const { return was_inside_; }

 private:
  bool was_inside_;
  int program_errno_;
  int cancel_state_ = 0;
};

}  // namespace hodo::regions
