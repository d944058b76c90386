#pragma once

#include <memory_resource>
#include <optional>
#include <vector>

#include "pt/blocks.hpp"
#include "pt/path.hpp"

namespace hodo::pt {

/// Walks the code from an address towards a goal. All the rules of which instruction uses which packet are here.
class PathBuilder {
 public:
  explicit PathBuilder(bool return_compression) : return_compression_{return_compression} {}

  /// `start` is inside `region`. The result's runs are allocated from `memory`.
  [[nodiscard]] Path build(Address start, const Goal& goal, RegionBlocks& region, const CodeSource& source,
                           std::pmr::memory_resource& memory);

 private:
  /// Empty while the walk goes on.
  using Outcome = std::optional<Ending>;

  [[nodiscard]] Outcome walk_block();
  [[nodiscard]] Outcome walk_conditional(const Instruction& branch);
  [[nodiscard]] Outcome walk_direct(const Instruction& branch);
  [[nodiscard]] Outcome walk_indirect(const Instruction& branch);
  [[nodiscard]] Outcome walk_compressed_return(const Instruction& branch);
  [[nodiscard]] Outcome leave_trace(const Instruction& branch, Address target);
  [[nodiscard]] Outcome after_bit() const;

  void execute(std::uint8_t size);
  void take_branch(const Instruction& branch, Address target);
  [[nodiscard]] bool take_bit();
  [[nodiscard]] bool seeks(Goal::Kind kind) const { return goal_.kind == kind; }
  [[nodiscard]] bool seeks_disable() const { return goal_.kind >= Goal::Kind::disable; }
  [[nodiscard]] bool disables_at(Address target) const;

  bool return_compression_;
  Goal goal_;
  RegionBlocks* region_ = nullptr;
  const CodeSource* source_ = nullptr;
  Path path_;  ///< Its `exit` is where the walk stands.
  std::vector<Run> runs_;
  std::vector<std::uint8_t> sizes_;
  std::vector<Address> idle_targets_;  ///< Of the direct branches since a bit was last used.
};

}  // namespace hodo::pt
