// Builds the graph: a block when it is first reached, and a link when it is first taken.

#include "pt/block_graph.hpp"

#include <algorithm>
#include <utility>

namespace hodo::pt {
namespace {

/// Its node, its extent and its entry in the region's map, with their room to grow.
constexpr std::size_t memory_a_block = 64;
constexpr std::size_t max_nodes = 1U << 20U;
/// With the longest block after it, it still fits an extent's size.
constexpr Address nearby = INT16_MAX - (Block::max_body + 1) * max_instruction_size;
constexpr std::size_t max_regions = 1U << 15U;

/// Cuts a block that runs on into another function, and gives the function that it starts in.
Landing keep_to_one_function(Block& block, Address start, const CodeSource& code, FunctionNumbers& functions) {
  const auto at_last = functions.function_at(code, block.last);
  if (at_last.start != 0 && at_last.start <= start) return at_last.landing_at(start);
  const auto at_start = functions.function_at(code, start);
  Address address = start;
  for (std::size_t index = 0; at_start.number != at_last.number && index < block.body.size(); ++index) {
    const std::uint8_t size = block.body[index];
    if (functions.function_at(code, address + size).number != at_start.number) {
      block = {block.body.first(index), address, {.size = size, .transfer = Transfer::none}};
    }
    address += size;
  }
  return at_start.landing_at(start);
}

}  // namespace

BlockGraph::BlockGraph(const Config& config, FunctionNumbers* functions, std::size_t memory_limit)
    : return_compression_{config.return_compression},
      functions_{functions},
      node_limit_{std::min(memory_limit / memory_a_block, max_nodes)},
      room_{std::make_unique_for_overwrite<Room>()} {
  clear();
}

void BlockGraph::clear() {
  nodes_.assign(1, {});
  extents_.assign(1, {});
  regions_.clear();
  region_numbers_.clear();
  recent_.assign(std::size_t{1} << recent_bits, {});
  epoch_ = 1;
}

void BlockGraph::select(const CodeSource& code, Mode mode) {
  if (nodes_.size() > node_limit_ || regions_.size() > max_regions || epoch_ == UINT32_MAX) clear();
  if (&code == code_ && mode == mode_) return;
  code_ = &code;
  mode_ = mode;
  ++epoch_;
}

BlockGraph::NodeId BlockGraph::look_up(Address address) {
  const auto code = address != 0 ? code_->region_at(address) : std::nullopt;
  if (!code || !code->contains(address) || address - code->start > UINT32_MAX) return 0;
  const auto [entry, is_new] = region_numbers_.try_emplace({code->id, code->start, code->bytes.size(), mode_},
                                                           static_cast<std::uint16_t>(regions_.size()));
  if (is_new) regions_.push_back({*code, {}});
  return node_in(entry->second, address);
}

BlockGraph::NodeId BlockGraph::node_in(std::uint16_t region, Address address) {
  NodeId& node = regions_[region].nodes[static_cast<std::uint32_t>(address - regions_[region].code.start)];
  if (node == 0) node = build(region, address);
  return node;
}

BlockGraph::End BlockGraph::end_of(const Block& block, const CodeRegion& region) const {
  const Instruction& last = block.ending;
  const Address next = block.last + last.size;
  const bool calls = (last.flags & flag::call) != 0;
  switch (last.transfer) {
    case Transfer::none:
    case Transfer::cr3_write: return End::plain;
    case Transfer::conditional: return End::conditional;
    case Transfer::direct:
      if (calls) return last.target == next ? End::call_to_next : End::call;
      return is_emulated_ptwrite(last, block.last, region) ? End::irregular : End::jump;
    case Transfer::indirect: return calls ? End::indirect_call : End::indirect_jump;
    case Transfer::near_return: return End::ret;
    default: return End::irregular;
  }
}

BlockGraph::NodeId BlockGraph::build(std::uint16_t region, Address start) {
  const CodeRegion& code = regions_[region].code;
  Block::Sizes sizes;
  const auto read = [&](Address address) {
    Block block = read_block(address, code, mode_, *code_, sizes);
    const Landing landing =
        functions_ != nullptr ? keep_to_one_function(block, address, *code_, *functions_) : Landing{};
    return std::pair{block, landing};
  };
  auto [block, landing] = read(start);
  Counts counts{block.body.size() + 1, 0, 0, 0};
  if (const Address target = block.ending.target;
      end_of(block, code) == End::jump && code.contains(target) && target - start + nearby < 2 * nearby) {
    if (const auto [second, there] = read(target); there.function == landing.function) {
      block = second;
      counts += {block.body.size() + 1, 1, 0, 0};
    }
  }
  const Address next = block.last + block.ending.size;
  const bool has_target = block.ending.transfer == Transfer::conditional || block.ending.transfer == Transfer::direct;
  const auto distance = static_cast<std::int64_t>(has_target ? block.ending.target - next : 0);
  // Outside 64-bit mode a branch can wrap around.
  const End end = std::in_range<std::int32_t>(distance) ? end_of(block, code) : End::irregular;
  nodes_.push_back({{}, Leg::pack(landing), counts.brief()});
  extents_.push_back({start, static_cast<std::int32_t>(distance), static_cast<std::int16_t>(next - start), region});
  return static_cast<NodeId>((nodes_.size() - 1) << node_shift) | static_cast<NodeId>(end);
}

/// What lies in another region depends on the address space, so it is looked up each time.
BlockGraph::NodeId BlockGraph::link(NodeId from, bool to_target) {
  const Extent extent = extent_of(from);
  const Address address =
      extent.start + static_cast<Address>(std::int64_t{extent.size} + (to_target ? extent.displacement : 0));
  const CodeRegion& code = regions_[extent.region].code;
  if (address == 0 || !code.contains(address) || address - code.start > UINT32_MAX) return node_at(address);
  const NodeId node = node_in(extent.region, address);
  if (static_cast<End>(from & end_mask) != End::conditional || in_one_function(node_of(from), node_of(node))) {
    node_of(from).links[to_target ? 1 : 0] = node;
  }
  return node;
}

}  // namespace hodo::pt
