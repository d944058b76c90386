#pragma once

#include "replay/resolve/resolver.hpp"
#include "store/tally.hpp"
#include "unwind/step.hpp"

namespace hodo::replay {

/// In a chain that was unwound while recording or made from a trace, a last entry of this plus a StackEnd says why it
/// ends early.
inline constexpr std::uint64_t recorded_stack_end = 0x7fff'ffff'ffff'ff00;
/// After the user frames of such a chain, this says that some were inferred. Other readers take it for no frame.
inline constexpr auto recorded_inference = static_cast<std::uint64_t>(PERF_CONTEXT_USER);

/// Makes one stack of a sample's call chain, LBR call stack, or registers and copied stack.
class StackBuilder {
 public:
  /// `recording` has the deferred parts of call chains. It may be null.
  StackBuilder(Resolver& resolver, const perfdata::Header& header, const perfdata::Recording* recording);

  /// Valid until the next call. It begins at the sampled address, and is empty if the sample has no stack.
  std::span<const ResolvedAddress> build(const perfdata::SampleFields& fields, const ThreadState& thread, Tally& tally);

  /// Only the user frames that the sample's registers and stack give, with no marker.
  std::span<const ResolvedAddress> unwind_user(const perfdata::SampleFields& fields, const ThreadState& thread);
  [[nodiscard]] StackEnd end() const { return end_; }
  [[nodiscard]] bool has_inferred_frames() const { return inferred_; }

 private:
  void start(const perfdata::SampleFields& fields);
  void push(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address, Resolver::Role role, Timestamp time);
  void begin_at_leaf(const perfdata::SampleFields& fields, const ThreadState& thread);
  void add_chain(perfdata::Packed<std::uint64_t> chain, unsigned cpu_mode, const perfdata::SampleFields& fields,
                 const ThreadState& thread);
  void add_deferred(std::uint64_t cookie, const perfdata::SampleFields& fields, const ThreadState& thread);
  void end_with(StackEnd end);
  void add_lbr(const perfdata::SampleFields& fields, const ThreadState& thread);
  void add_unwound(const perfdata::SampleFields& fields, const ThreadState& thread);
  void unwind_from(unsigned bytes_back, const perfdata::SampleFields& fields, const ThreadState& thread);
  [[nodiscard]] bool starts_fiber(RuntimeAddress return_address, const perfdata::SampleFields& fields,
                                  const ThreadState& thread);
  void find_frame_pointer(unwind::Walk& walk, const Location& location, const perfdata::SampleFields& fields,
                          const ThreadState& thread);
  void go_on_by_frame_pointers(const perfdata::SampleFields& fields, const ThreadState& thread, StackEnd otherwise);
  [[nodiscard]] StackEnd judge_root() const;

  Resolver& resolver_;
  const perfdata::Recording* recording_;
  std::optional<unwind::Arch> arch_;
  std::array<const Location*, store::stack_end_count> markers_{};
  std::vector<ResolvedAddress> frames_;  ///< Room for the longest stack; `size_` are in use.
  std::size_t size_ = 0;
  std::size_t first_user_frame_ = 0;
  StackEnd end_ = StackEnd::whole;
  bool inferred_ = false;
};

}  // namespace hodo::replay
