#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

namespace hodo {

/// A percentage on standard error, shown only on a terminal and only once the work has proved long.
class Progress {
 public:
  Progress(std::string label, std::uint64_t total, bool wanted = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Any thread may call this, once per batch of work.
  void advance(std::uint64_t amount);

 private:
  std::string label_;
  std::uint64_t total_;
  bool enabled_;
  std::atomic<std::uint64_t> done_{0};
  std::atomic<std::chrono::steady_clock::time_point> next_draw_;
  std::atomic<bool> drawn_{false};
};

}  // namespace hodo
