#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/ids.hpp"
#include "base/core/interner.hpp"
#include "base/ledger.hpp"
#include "profile/event_roles.hpp"
#include "profile/stack_tree.hpp"

namespace hodo::profile {

struct SortKey;

enum class TextId : std::uint32_t {};
enum class BinaryId : std::uint32_t {};

struct Binary {
  TextId name{};  ///< As perf's reports spell it: "libc.so.6", "[kernel.kallsyms]".
  std::string path;
  std::string build_id;  ///< In hexadecimal; empty if unknown.
  bool is_kernel = false;
};

/// How finely frames are told apart. Each level costs more time and memory than the one before.
enum class Detail : std::uint8_t { functions, lines, addresses };

enum class FrameKind : std::uint8_t {
  function,
  inlined,     ///< A function inlined into the frame above it.
  unresolved,  ///< Named by its binary and offset.
  marker,      ///< No code: the root of a truncated stack, for example.
};

/// A place in the code, told apart from others as finely as the profile's Detail asks.
struct Frame {
  TextId name{};  ///< Demangled, in full.
  BinaryId binary{};
  FrameKind kind = FrameKind::function;
  TextId path{};       ///< Of the source file; empty if unknown or not asked for.
  TextId file_name{};  ///< "parse.cpp"
  TextId file_line{};  ///< "parse.cpp:42"
  std::uint32_t line = 0;
  std::uint64_t offset = 0;  ///< In the binary; kept with Detail::addresses, and where unresolved.
  bool selected = true;      ///< False if a filter by binary, function or line rejects it.
};

struct Event {
  std::string name;
  bool counts_nanoseconds = false;
  bool has_stacks = false;
  Weight selected;    ///< What passed the filters.
  Weight unfiltered;  ///< All of the event.
  /// How many equal, independent samples would be as informative; infinite where every event was recorded.
  double effective_samples = 0;
  EventRole role{};                            ///< Its `companion_of` indexes Profile::events.
  std::optional<std::uint32_t> hardware_id{};  ///< PERF_COUNT_HW_*, for a generic hardware event.
};

struct Thread {
  Pid pid = no_pid;
  Tid tid = no_tid;
  TextId comm{};  ///< Its name when last sampled.
};

/// What one thread did in one bucket of time.
struct Slice {
  struct Cell {
    NodeId node{};
    Weight weight;
  };
  std::uint32_t thread = 0;  ///< Indexes Profile::threads.
  std::uint32_t bucket = 0;
  std::vector<Cell> cells;  ///< By rising node.
};

/// The samples of one event that agree in every one of Profile::group_keys.
struct Group {
  std::size_t event = 0;       ///< Indexes Profile::events.
  std::vector<TextId> values;  ///< One for each group key.
  StackTree stacks;            ///< A sample without a stack has its own location as one.
  std::vector<Slice> slices;   ///< Empty unless a timeline was asked for.
};

/// A recording's samples, summed and named. It needs neither the recording nor its binaries, and it is the same
/// however many threads built it.
struct Profile {
  std::string source;  ///< The recording's file name.
  std::string command_line;
  std::uint64_t duration_ns = 0;  ///< From the first selected sample to the last.
  Ledger ledger;

  Interner<TextId> texts;
  std::vector<Binary> binaries;
  std::vector<Frame> frames;  ///< In order of name.
  std::vector<Event> events;
  std::vector<const SortKey*> group_keys;
  std::vector<Group> groups;  ///< By event, then by their values' text.

  std::vector<Thread> threads;
  std::uint64_t bucket_ns = 0;  ///< 0 if the samples have no times.
  std::uint32_t bucket_count = 0;

  [[nodiscard]] const std::string& operator[](TextId id) const { return texts[id]; }
  [[nodiscard]] const Binary& operator[](BinaryId id) const { return binaries[raw(id)]; }
  [[nodiscard]] const Frame& operator[](FrameId id) const { return frames[raw(id)]; }
  [[nodiscard]] const std::string& name(FrameId id) const { return texts[(*this)[id].name]; }

  /// The nearest frame at or above `node` that is not inlined: the function whose self value the node's weight is.
  [[nodiscard]] NodeId host_of(const StackTree& tree, NodeId node) const {
    while ((*this)[tree[node].frame].kind == FrameKind::inlined && tree[node].parent != root_node) {
      node = tree[node].parent;
    }
    return node;
  }

  /// The first event that has selected samples, which views of a single event show.
  [[nodiscard]] std::size_t main_event() const;
  /// A group's values, for a label: "worker-1".
  [[nodiscard]] std::string label(const Group& group) const;
};

/// Half the width of the 95% confidence interval (Wilson's) of a share from 0 to 1.
[[nodiscard]] double sampling_error(double share, double effective_samples);

/// "4.20 s" for a clock, "1,234,567 events" otherwise.
[[nodiscard]] std::string period_text(const Event& event, std::uint64_t period);

}  // namespace hodo::profile
