#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "pt/block_graph.hpp"
#include "pt/clock.hpp"
#include "pt/event.hpp"
#include "pt/packet.hpp"
#include "pt/path_cache.hpp"
#include "pt/return_stack.hpp"
#include "pt/segment.hpp"

namespace hodo::pt {

/// Steps, then the events that came after them. Valid until the decoder or its cache is used again.
struct Batch {
  std::span<const Step> steps;
  std::span<const FlowEvent> events;
};

/// For those who need no single instructions: most then go to `legs`, and only the irregular rest come as steps, which
/// follow the legs of their batch.
struct Outlining {
  BlockGraph& graph;
  LegList& legs;
};

/// Follows the control flow of one segment.
///
///     for (Decoder decoder{config, segment}; !decoder.done();) {
///       const Batch batch = decoder.next(cache, code_at(decoder.estimated_tsc()));
///       for (const Step& step : batch.steps)
///         for (const Run& run : step.path->runs)
///           if (run.flags != 0) on_branch(run.last, step.target(run), run.flags, step.tsc);
///       for (const FlowEvent& event : batch.events) on_event(event);
///     }
///
/// A batch ends after every far branch, trace end and event, before any code beyond is read, so the
/// caller can change address space there. Between batches the decoder holds nothing of the cache,
/// and may move to another thread.
class Decoder {
 public:
  Decoder(const Config& config, const Segment& segment);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() = default;

  /// The batch may be empty. If `kept` is given, its steps are added there.
  [[nodiscard]] Batch next(PathCache& cache, const CodeSource& code, const Outlining* outlining = nullptr,
                           FilledList<Step>* kept = nullptr);
  [[nodiscard]] bool done() const { return done_; }
  /// Also ends the batch when time advances to `tsc` or beyond, before any step at that time.
  void pause_at(Tsc tsc) { pause_at_ = tsc; }

  /// The next instruction, or 0 while nothing is traced.
  [[nodiscard]] Address address() const { return state_ == State::tracing ? ip_ : 0; }
  [[nodiscard]] Tsc tsc() const { return tsc_; }
  /// The time plus two cycles for each instruction since the last timing packet.
  [[nodiscard]] Tsc estimated_tsc() const { return tsc_ + clock_.estimate_ticks(walked_ - walked_at_tsc_); }
  [[nodiscard]] Tsc time_resolution() const { return clock_.resolution(); }
  [[nodiscard]] std::uint64_t instructions() const { return walked_; }
  [[nodiscard]] std::uint64_t instructions_since_tsc() const { return walked_ - walked_at_tsc_; }
  [[nodiscard]] std::uint64_t cycles() const { return cycles_; }
  [[nodiscard]] bool in_transaction() const { return in_transaction_; }
  /// What came before the stream's first PSB, padding aside, and could not be decoded.
  [[nodiscard]] std::size_t bytes_before_sync() const { return bytes_before_sync_; }

 private:
  static constexpr std::size_t max_bound_events = 8;
  static constexpr std::size_t steps_per_batch = 512;
  static constexpr std::size_t max_packets_for_paths = 255;
  /// Left unwritten until it is used, as a decoder may live for only a few packets.
  struct Room {
    /// A packet takes a step to catch up with the clock, and at most one for each bit.
    std::array<Step, steps_per_batch + 7 * max_packets_for_paths> steps;
    std::array<BranchPacket, 1 + BlockGraph::max_packets + 1> packets;  ///< With a spare at each end.
  };

  enum class State : std::uint8_t { disabled, tracing, overflowed, in_gap };
  /// What must come, or be done, before ordinary decoding goes on.
  enum class Awaiting : std::uint8_t { nothing, deferred_tip, async_target };
  enum class Arrival : std::uint8_t { async_branch, bound_events, psb };

  // Walking the code: decoder.cpp.
  void warm_up(std::size_t begin);
  [[nodiscard]] bool is_walking() const { return goal_ || (bits_ != no_bits && awaiting_ == Awaiting::nothing); }
  [[nodiscard]] bool is_routine() const;
  // These two return whether there may be more to follow.
  [[nodiscard]] bool follow_branch_packets(const Outlining* outlining);
  [[nodiscard]] bool follow_until_timing();
  [[nodiscard]] Followed follow_paths(std::span<const BranchPacket> packets);
  void walk();
  [[nodiscard]] Goal next_goal() const;
  [[nodiscard]] bool catch_up_with_clock(const Goal& goal);
  void take_step(const Path& path, Address to);
  void take_target(const Path& path);
  void take_disable(const Path& path);
  void finish_walk(const Path& path, const Goal& goal);
  void fail_walk(const Path& path, const Goal& goal);
  void read_emulated_ptwrite();
  void adopt_time();

  // Packets: decoder_packets.cpp.
  void read_packet();
  [[nodiscard]] bool skip_erratum(const Packet& packet);
  [[nodiscard]] bool breaks_sequence(const Packet& packet) const;
  void dispatch(const Packet& packet);
  void on_timing(const Packet& packet);
  void on_branch_packet(const Packet& packet);
  void on_tnt(const Packet& packet);
  void on_tip(const Packet& packet);
  void on_enable(const Packet& packet);
  void on_disable(const Packet& packet);
  void on_fup(const Packet& packet);
  void resume_at_fup(Address address);
  void on_psb();
  void read_psb_group();
  void on_overflow();
  void on_bad_packet();
  void on_mode_tsx(const Packet& packet);
  void on_mode_exec(const Packet& packet);
  void on_status(const Packet& packet);
  void on_side_event(const Packet& packet);
  void skip_to_psb();
  [[nodiscard]] bool at_vm_entry();
  [[nodiscard]] Address take_address(const Packet& packet);
  [[nodiscard]] Address take_address_after_overflow(const Packet& packet);

  // Events: decoder_events.cpp.
  void arrive();
  void pass(Address address);
  void begin_trace(Address address);
  void report_psb(Address address, Address stated);
  void take_async_branch(Address target, bool ends_trace);
  void set_state(State state);
  void apply_mode();
  void release_bound_events(bool exact_address);
  void open_gap(GapCause cause);
  void report_core_ratio(Address from);
  void emit(const FlowEvent& event);
  void append(FlowEvent event);
  [[nodiscard]] bool walks_code() const { return config_.branches && config_.detail == Detail::instructions; }

  Config config_;
  std::vector<std::byte> joined_;
  PacketReader reader_;
  std::size_t end_;
  std::uint64_t stream_offset_;
  std::size_t packet_position_ = 0;
  std::size_t bytes_before_sync_ = 0;
  PathCache* cache_ = nullptr;
  const CodeSource* code_ = nullptr;

  std::unique_ptr<Room> room_;
  std::size_t window_ = BlockGraph::max_packets;  ///< How many branch packets to read ahead.
  Step* steps_ = nullptr;                         ///< The batch's.
  std::size_t step_count_ = 0;
  std::vector<FlowEvent> events_;
  bool batch_over_ = false;
  bool done_ = false;

  State state_ = State::disabled;
  Awaiting awaiting_ = Awaiting::nothing;
  Address ip_ = 0;
  std::optional<Address> last_ip_ = 0;
  std::uint64_t bits_ = no_bits;
  std::optional<Goal> goal_;  ///< Set by an IP packet; it comes before `bits_`.
  Address tip_ = 0;
  Arrival arrival_ = Arrival::async_branch;
  std::uint64_t idle_branches_ = 0;  ///< Taken since a packet was last used.
  ReturnStack returns_;
  Mode mode_ = Mode::bits_64;
  Mode next_mode_ = Mode::bits_64;
  bool defers_tips_ = false;  ///< As far as has been seen since the last PSB.
  bool in_psb_group_ = false;

  std::vector<FlowEvent> bound_events_;  ///< Waiting for the FUP that gives their address.
  bool fup_is_bound_ = false;            ///< The next FUP has no TIP.
  bool in_transaction_ = false;
  bool aborting_ = false;
  bool paged_ = false;  ///< A PIP came since the last packet that moved execution.
  bool in_guest_ = false;
  bool interrupted_guest_ = false;

  Clock clock_;
  bool after_cyc_ = false;
  bool clock_ahead_ = false;  ///< The clock has taken packets that `tsc_` does not show yet.
  Tsc tsc_ = 0;
  std::uint64_t cycles_ = 0;
  Tsc pause_at_ = std::numeric_limits<Tsc>::max();
  std::uint64_t walked_ = 0;
  std::uint64_t walked_at_tick_ = 0;
  std::uint64_t walked_at_tsc_ = 0;
  std::uint16_t cbr_payload_ = 0;
  std::uint8_t reported_ratio_ = 0;
};

}  // namespace hodo::pt
