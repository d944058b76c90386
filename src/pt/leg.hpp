#pragma once

#include <cstdint>
#include <span>

#include "pt/event.hpp"
#include "pt/filled_list.hpp"

// The outline of a trace: how much ran, and where it went from one function to another.

namespace hodo::pt {

/// The function around an address. The numbers are the caller's own.
struct Landing {
  std::uint32_t function = 0;
  bool at_entry = false;
};

/// Gives functions their numbers.
class FunctionNumbers {
 public:
  struct Function {
    std::uint32_t number = 0;
    Address start = 0;            ///< 0 if unknown.
    bool starts_at_entry = true;  ///< False for a part that the compiler moved away from the rest.

    [[nodiscard]] Landing landing_at(Address address) const { return {number, starts_at_entry && address == start}; }
  };

  virtual ~FunctionNumbers() = default;
  [[nodiscard]] virtual Function function_at(const CodeSource& code, Address address) = 0;
};

/// A branch, as far as a call stack cares.
struct Move {
  enum class Kind : std::uint8_t {
    none,
    call,             ///< `address` is the return address.
    ret,              ///< `address` is the target.
    untraced_return,  ///< A return into code that is not traced.
    direct_jump,
    indirect_jump,
    resume,  ///< Tracing begins, or says where it is at a PSB.
    gap,     ///< Cuts the stack.
  };
  Kind kind = Kind::none;
  Landing landing;  ///< Of the target.
  Address address = 0;

  [[nodiscard]] bool is_jump() const { return kind == Kind::direct_jump || kind == Kind::indirect_jump; }

  /// The move that a taken branch makes; the caller fills in `landing`.
  [[nodiscard]] static Move of(const Run& run, Address target);
  /// The same for an event, whose target is `target_of(event)`.
  [[nodiscard]] static Move of(const FlowEvent& event);
  [[nodiscard]] static Address target_of(const FlowEvent& event) { return event.to != 0 ? event.to : event.from; }
};

struct Leg;
struct Totals;

/// The counts of a Path for at most `max_blocks` blocks, in one word so that they add in one instruction.
class Counts {
 public:
  static constexpr std::size_t max_blocks = (1U << 14U) - 1;

  Counts() = default;
  constexpr Counts(std::uint64_t instructions, std::uint64_t taken_branches, std::uint64_t calls, std::uint64_t returns)
      : word_{instructions | taken_branches << 22U | calls << 36U | returns << 50U} {}
  [[nodiscard]] static Counts of(const Path& path) {
    return {path.instructions, path.taken_branches, path.calls, path.returns};
  }
  /// Instructions and a few taken branches, in half the room.
  using Brief = std::uint32_t;
  [[nodiscard]] Brief brief() const { return static_cast<Brief>(word_); }
  [[nodiscard]] static Counts of(Brief brief) { return {brief, 0, 0, 0}; }
  /// Of one instruction, with its flags as a taken branch or 0.
  [[nodiscard]] static Counts of(std::uint16_t flags, Transfer transfer);

  [[nodiscard]] std::uint64_t instructions() const { return word_ & ((1U << 22U) - 1); }
  [[nodiscard]] std::uint64_t taken_branches() const { return word_ >> 22U & max_blocks; }
  [[nodiscard]] std::uint64_t calls() const { return word_ >> 36U & max_blocks; }
  [[nodiscard]] std::uint64_t returns() const { return word_ >> 50U; }

  Counts& operator+=(Counts other) { return word_ += other.word_, *this; }
  Counts& operator-=(Counts other) { return word_ -= other.word_, *this; }

 private:
  friend Totals sum_of(std::span<const Leg> legs);

  std::uint64_t word_;
};

/// Instructions that ran in one function, and the move that the last of them made. A jump within a function is no move.
/// It has no initializers, as there are buffers of many.
struct Leg {
  /// A Landing in the low bits, and a Move::Kind above them.
  using Destination = std::uint32_t;
  static constexpr unsigned kind_shift = 29;
  [[nodiscard]] static constexpr Destination pack(Landing landing, Move::Kind kind = Move::Kind::none) {
    return static_cast<Destination>(kind) << kind_shift | landing.function << 1U | (landing.at_entry ? 1U : 0U);
  }

  Tsc tsc;  ///< Of the last instruction.
  Address address;
  Counts counts;
  std::uint32_t function;
  Destination destination;

  [[nodiscard]] Move move() const {
    return {static_cast<Move::Kind>(destination >> kind_shift),
            {(destination & ((1U << kind_shift) - 1)) >> 1U, (destination & 1U) != 0},
            address};
  }
};

using LegList = FilledList<Leg>;

struct Totals {
  std::uint64_t instructions = 0;
  std::uint64_t taken_branches = 0;
  std::uint64_t calls = 0;
  std::uint64_t returns = 0;
};

[[nodiscard]] Totals sum_of(std::span<const Leg> legs);

}  // namespace hodo::pt
