#pragma once

#include <cstdint>
#include <vector>

#include "trace/summary/function_table.hpp"
#include "trace/summary/slice.hpp"

namespace hodo::trace {

struct BranchCounts {
  std::uint64_t taken_branches = 0;
  std::uint64_t calls = 0;
  std::uint64_t returns = 0;
};

struct FunctionCounts {
  std::uint64_t instructions = 0;
  std::uint64_t calls = 0;  ///< Tail calls too.
  std::uint64_t tail_calls = 0;
};

/// A worker's half of the function profile. It counts by the path, and passes on only those moves that the call stack
/// needs for time: a call and its return with no tick of the clock between them cancel out here.
class ProfileWriter final : public SliceWriter {
 public:
  explicit ProfileWriter(FunctionTable& functions) : landings_{functions} {}

  void add_steps(std::span<const pt::Step> steps, std::uint64_t generation, const pt::CodeSource& code,
                 Slice& slice) override;
  void add_event(const pt::FlowEvent& event, const pt::CodeSource& code, Slice& slice) override;
  void add_loss(Slice& slice) override;

  /// Brings the counts up to date.
  void settle();
  [[nodiscard]] const BranchCounts& branch_counts() const { return branch_counts_; }
  /// By function id; the last ids may be absent.
  [[nodiscard]] const std::vector<FunctionCounts>& function_counts() const { return function_counts_; }

 private:
  /// What one execution of a path does to the call stack.
  struct Effect {
    std::uint64_t executions = 0;  ///< 0 until the path has been studied.
    std::uint32_t first_move = 0;  ///< In `moves_`: those whose targets are in the code.
    std::uint16_t move_count = 0;
    Move::Kind last_move = Move::Kind::none;  ///< One whose target is in the trace.
    std::uint32_t last_function = 0;
    pt::Address return_address = 0;  ///< If the last move is a call.
  };
  /// What one execution of a path adds to a count.
  struct Share {
    std::uint32_t path = 0;
    std::uint32_t function = 0;
    std::uint16_t instructions = 0;
    std::uint8_t calls = 0;
    std::uint8_t tail_calls = 0;
  };
  struct PathBranches {
    std::uint32_t path = 0;
    std::uint8_t taken_branches = 0;
    std::uint8_t calls = 0;
    std::uint8_t returns = 0;
  };

  void study(const pt::Path& path, const pt::CodeSource& code);
  void study_run(const pt::Path& path, const pt::Run& run, const pt::CodeSource& code);
  [[nodiscard]] Share& share_of(const pt::Path& path, std::uint32_t function);
  [[nodiscard]] FunctionCounts& counts_of(std::uint32_t function);

  LandingCache landings_;
  std::uint64_t generation_ = 0;
  std::vector<Effect> effects_;  ///< By path id.
  std::vector<Move> moves_;
  std::vector<Share> shares_;
  std::vector<PathBranches> path_branches_;
  std::vector<Move> pending_;
  BranchCounts branch_counts_;
  std::vector<FunctionCounts> function_counts_;
};

}  // namespace hodo::trace
