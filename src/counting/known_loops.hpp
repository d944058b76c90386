// Loops whose instructions, branches, operations and traffic are known, because they are written in assembly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace hodo::counting {

// Every loop ends each turn with one instruction that counts and one that branches. `turns` must not be 0.

/// Nothing else.
void run_empty_loop(std::uint64_t turns);
/// `chain_length` additions a turn, each of which waits a cycle for the last.
inline constexpr int chain_length = 32;
void run_addition_chain(std::uint64_t turns);
/// One more branch a turn, which is taken at random.
void run_random_branches(std::uint64_t turns);
/// A turn has three double-precision operations: one scalar, and two in a vector.
void run_double_arithmetic(std::uint64_t turns);
/// A turn has five single-precision operations: one scalar, and four in a vector.
void run_single_arithmetic(std::uint64_t turns);
/// A turn touches one new page.
void run_page_faults(std::uint64_t turns);

/// Cache lines that point to each other in one random cycle.
class LinkedLines {
 public:
  static constexpr std::size_t line_size = 64;
  static constexpr std::size_t count = 1 << 18;

  LinkedLines();
  /// Takes them out of every cache.
  void evict() const;
  /// One load a turn, of a line that the last one named.
  void chase(std::uint64_t turns) const;
  /// One load a turn, from each line in order. `turns` is at most `count`.
  void stream(std::uint64_t turns) const;

 private:
  struct alignas(line_size) Line {
    const Line* next;
  };
  std::unique_ptr<Line[]> lines_;
};

}  // namespace hodo::counting
