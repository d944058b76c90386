#include "base/core/parallel_text.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/core/parallel.hpp"

namespace hodo {

ParallelText::ParallelText(unsigned workers, std::size_t extra_texts)
    : most_texts_{2 * std::size_t{std::max(workers, 1U)} + extra_texts}, spares_(std::max(workers, 1U)) {}

TextBuffer ParallelText::take_spare(unsigned worker) {
  for (std::size_t step = 0; step < spares_.size(); ++step) {
    auto& spares = spares_[(worker + step) % spares_.size()];
    if (spares.empty()) continue;
    TextBuffer text = std::move(spares.back());
    spares.pop_back();
    text.clear();
    return text;
  }
  return {};
}

void ParallelText::run(std::size_t count, const Task& task, const Consume& consume,
                       const std::function<void()>& meanwhile) {
  struct Made {
    TextBuffer text;
    unsigned worker = 0;
  };
  std::vector<std::optional<Made>> waiting(most_texts_);
  std::mutex mutex;
  std::condition_variable advanced;
  std::size_t consumed = 0;
  bool consuming = false;
  bool failed = false;

  const auto consume_all_due = [&](std::unique_lock<std::mutex>& lock) {
    for (; waiting[consumed % most_texts_]; ++consumed, advanced.notify_all()) {
      Made due = *std::exchange(waiting[consumed % most_texts_], {});
      lock.unlock();
      consume(due.text.view());
      lock.lock();
      spares_[due.worker].push_back(std::move(due.text));
    }
    consuming = false;
  };
  parallel_for(static_cast<unsigned>(spares_.size()), count + 1, [&](unsigned worker, std::size_t step) {
    if (step == 0) return meanwhile ? meanwhile() : void();
    const std::size_t index = step - 1;
    std::unique_lock lock{mutex};
    advanced.wait(lock, [&] { return failed || index < consumed + most_texts_; });
    if (failed) return;
    try {
      TextBuffer text = take_spare(worker);
      lock.unlock();
      task(worker, index, text);
      lock.lock();
      waiting[index % most_texts_] = {std::move(text), worker};
      if (!std::exchange(consuming, true)) consume_all_due(lock);  // Otherwise whoever is consuming will come to it.
    } catch (...) {
      if (!lock) lock.lock();
      failed = true;
      advanced.notify_all();
      throw;
    }
  });
}

}  // namespace hodo
