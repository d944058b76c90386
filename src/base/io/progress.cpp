#include "base/io/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace hodo {

Progress::Progress(std::string label, std::uint64_t total, bool wanted)
    : label_{std::move(label)},
      total_{total},
      enabled_{wanted && total > 0 && ::isatty(STDERR_FILENO) == 1},
      next_draw_{std::chrono::steady_clock::now() + std::chrono::milliseconds{400}} {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::advance(std::uint64_t amount) {
  if (!enabled_) return;
  const auto done = std::min(done_ += amount, total_);
  const auto now = std::chrono::steady_clock::now();
  auto due = next_draw_.load();
  if (now < due || !next_draw_.compare_exchange_strong(due, now + std::chrono::milliseconds{100})) return;
  drawn_ = true;
  std::fprintf(stderr, "\r%s %.0f%%\x1b[K", label_.c_str(),
               100 * static_cast<double>(done) / static_cast<double>(total_));
}

}  // namespace hodo
