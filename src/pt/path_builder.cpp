#include "pt/path_builder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace hodo::pt {
namespace {

constexpr std::size_t max_path_instructions = 1024;

}  // namespace

Path PathBuilder::build(Address start, const Goal& goal, RegionBlocks& region, const CodeSource& source,
                        std::pmr::memory_resource& memory) {
  goal_ = goal;
  region_ = &region;
  source_ = &source;
  path_ = {.start = start,
           .region = &region,
           .exit = start,
           .goal_code = goal.code(),
           .rest = goal.bits,
           .goal_address = goal.address};
  runs_.clear();
  sizes_.clear();
  idle_targets_.clear();

  Outcome outcome;
  while (!outcome) outcome = walk_block();
  path_.ending = *outcome;
  path_.instructions = static_cast<std::uint16_t>(sizes_.size());

  const std::uint8_t* sizes = copy_to<std::uint8_t>(memory, sizes_).data();
  for (Run& run : runs_) {
    run.sizes = sizes;
    sizes += run.instructions;
    run.last_size = sizes[-1];
  }
  path_.runs = copy_to<Run>(memory, runs_);
  return path_;
}

PathBuilder::Outcome PathBuilder::walk_block() {
  const auto arrived = [this] { return seeks(Goal::Kind::reach) && path_.exit == goal_.address; };
  if (arrived()) return Ending::reached;
  if (!region_->code.contains(path_.exit) || runs_.size() >= Path::max_runs || sizes_.size() >= max_path_instructions) {
    return Ending::unfinished;
  }
  const Block& block = region_->at(path_.exit, *source_);
  if (seeks(Goal::Kind::reach)) {
    for (const std::uint8_t size : block.body) {
      execute(size);
      if (arrived()) return Ending::reached;
    }
  } else if (!block.body.empty()) {
    execute(block.body.front());
    sizes_.insert(sizes_.end(), block.body.begin() + 1, block.body.end());
    runs_.back().instructions = static_cast<std::uint16_t>(runs_.back().instructions + block.body.size() - 1);
    runs_.back().last = block.last - block.body.back();
    path_.exit = block.last;
  }

  const Instruction& last = block.ending;
  if (last.transfer != Transfer::far && (last.flags & flag::call) != 0 && path_.pushes == Path::max_pushes) {
    return Ending::unfinished;
  }
  switch (last.transfer) {
    case Transfer::undecodable: return Ending::missing_code;
    case Transfer::cr3_write:
      // Under CR3 filtering, the write that enters another process ends the trace and has no PIP.
      if (seeks(Goal::Kind::disable_unpaged) || seeks(Goal::Kind::before_disable))
        return leave_trace({.flags = flag::branch, .size = last.size, .transfer = last.transfer}, 0);
      [[fallthrough]];
    case Transfer::none: execute(last.size); return std::nullopt;
    case Transfer::conditional: return walk_conditional(last);
    case Transfer::direct: return walk_direct(last);
    default: return walk_indirect(last);
  }
}

PathBuilder::Outcome PathBuilder::walk_conditional(const Instruction& branch) {
  if (path_.rest != no_bits) {
    if (take_bit()) {
      take_branch(branch, branch.target);
    } else {
      execute(branch.size);
    }
    return after_bit();
  }
  if (seeks(Goal::Kind::decision)) return Ending::reached;
  if (seeks_disable() && disables_at(branch.target)) return leave_trace(branch, branch.target);
  if (const Address next = path_.exit + branch.size; seeks_disable() && disables_at(next)) {
    return leave_trace(branch, next);
  }
  return Ending::mismatch;
}

PathBuilder::Outcome PathBuilder::walk_direct(const Instruction& branch) {
  if (seeks_disable() && disables_at(branch.target)) return leave_trace(branch, branch.target);
  if (std::find(idle_targets_.begin(), idle_targets_.end(), branch.target) != idle_targets_.end()) {
    path_.exit = branch.target;
    return Ending::endless_loop;
  }
  const bool writes_value = is_emulated_ptwrite(branch, path_.exit, region_->code);
  idle_targets_.push_back(branch.target);
  take_branch(branch, branch.target);
  return writes_value ? Outcome{Ending::emulated_ptwrite} : std::nullopt;
}

PathBuilder::Outcome PathBuilder::walk_indirect(const Instruction& branch) {
  if (path_.rest != no_bits) {
    const bool compressed = branch.transfer == Transfer::near_return && return_compression_;
    return compressed ? walk_compressed_return(branch) : Ending::needs_target;
  }
  if (seeks(Goal::Kind::decision)) return Ending::reached;
  if (seeks_disable()) return leave_trace(branch, goal_.address);
  if (seeks(Goal::Kind::target)) {
    take_branch(branch, 0);
    return branch.transfer == Transfer::far ? Ending::far_target : Ending::near_target;
  }
  // Goldmont's FUP for a software interrupt gives the address after the instruction.
  if (branch.flags == (flag::branch | flag::call | flag::interrupt) && path_.exit + branch.size == goal_.address) {
    execute(branch.size);
    return Ending::reached;
  }
  return Ending::mismatch;
}

PathBuilder::Outcome PathBuilder::walk_compressed_return(const Instruction& branch) {
  if (!take_bit()) return Ending::mismatch;
  if (path_.pushes == 0) {
    take_branch(branch, 0);
    return Ending::compressed_return;
  }
  take_branch(branch, path_.pushed[path_.pushes - 1U]);
  return after_bit();
}

PathBuilder::Outcome PathBuilder::leave_trace(const Instruction& branch, Address target) {
  if (seeks(Goal::Kind::before_disable)) return Ending::reached;
  const std::uint8_t pushes = path_.pushes;
  take_branch(branch, target);
  runs_.back().flags |= flag::trace_end;
  // A return into untraced code answers a call that was not traced either.
  if (branch.transfer == Transfer::near_return) {
    path_.pushes = pushes;
    path_.pops = 0;
  }
  return Ending::disabled;
}

PathBuilder::Outcome PathBuilder::after_bit() const {
  return path_.rest == no_bits && seeks(Goal::Kind::bits) ? Outcome{Ending::reached} : std::nullopt;
}

void PathBuilder::execute(std::uint8_t size) {
  if (runs_.empty() || runs_.back().flags != 0) runs_.push_back({.start = path_.exit});
  runs_.back().last = path_.exit;
  ++runs_.back().instructions;
  sizes_.push_back(size);
  path_.exit += size;
}

void PathBuilder::take_branch(const Instruction& branch, Address target) {
  execute(branch.size);
  runs_.back().flags = branch.flags;
  runs_.back().transfer = branch.transfer;
  const Address next = std::exchange(path_.exit, target);

  if (!counts_as_taken(branch.flags, branch.transfer)) return;
  const bool calls = (branch.flags & flag::call) != 0;
  ++path_.taken_branches;
  if (calls) ++path_.calls;
  if ((branch.flags & flag::ret) != 0) ++path_.returns;

  // A call to the next instruction only reads the instruction pointer.
  if (calls && (branch.transfer == Transfer::indirect || (branch.transfer == Transfer::direct && target != next))) {
    path_.pushed[path_.pushes++] = next;
  } else if (branch.transfer == Transfer::near_return) {
    if (path_.pushes > 0) {
      --path_.pushes;
    } else {
      path_.pops = 1;
    }
  }
}

bool PathBuilder::take_bit() {
  const unsigned oldest = std::bit_floor(unsigned{path_.rest}) >> 1U;
  const bool taken = (path_.rest & oldest) != 0;
  path_.rest = static_cast<std::uint8_t>((path_.rest & (oldest - 1)) | oldest);
  idle_targets_.clear();
  return taken;
}

/// Asking the filters too covers SKL014, by which the TIP.PGD of a direct branch may lack its address.
bool PathBuilder::disables_at(Address target) const {
  return (goal_.address != 0 && target == goal_.address) || source_->is_filtered_out(target);
}

}  // namespace hodo::pt
