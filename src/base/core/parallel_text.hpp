#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "base/core/text_buffer.hpp"

namespace hodo {

/// Like parallel_for, for tasks that make text. A worker goes back to the buffer that it used last, which is still in
/// its CPU's cache.
class ParallelText {
 public:
  using Task = std::function<void(unsigned worker, std::size_t index, TextBuffer& out)>;
  using Consume = std::function<void(std::string_view)>;

  /// Two texts a worker and `extra_texts` more exist at most, however slow the consumer is. The extra ones let the
  /// other workers go on while one is held up.
  ParallelText(unsigned workers, std::size_t extra_texts);

  /// `consume` gets each task's text in order of index, one call at a time. One worker first does `meanwhile`, if any.
  void run(std::size_t count, const Task& task, const Consume& consume, const std::function<void()>& meanwhile = {});

 private:
  [[nodiscard]] TextBuffer take_spare(unsigned worker);

  std::size_t most_texts_;
  std::vector<std::vector<TextBuffer>> spares_;  ///< By the worker that filled them last.
};

}  // namespace hodo
