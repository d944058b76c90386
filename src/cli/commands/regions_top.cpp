#include "cli/commands/regions_top.hpp"

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "cli/screen.hpp"
#include "results/region_tables.hpp"
#include "results/sums.hpp"

namespace hodo::cli {
namespace {

class RegionsTop {
 public:
  RegionsTop(regions::RemoteProcess& process, LiveWait& wait, const RegionsTopOptions& options)
      : process_{process}, wait_{wait}, options_{options}, total_{process.results()}, recent_{total_} {}

  bool run() {
    using enum LiveWait::Cause;
    auto due = std::chrono::steady_clock::now() + options_.delay;
    for (std::uint64_t frames = 0; options_.iterations == 0 || frames < options_.iterations;) {
      if (screen_.is_terminal()) draw();
      const auto cause = wait_.until(due, screen_.key_fd());
      if (cause == interrupt || (cause == key && !obey(screen_.take_key().value_or(' ')))) break;
      if (cause == key) continue;

      const bool is_alive = cause == time && refresh();
      take_results();
      due = std::chrono::steady_clock::now() + options_.delay;
      const bool is_over = !is_alive || !process_.is_measuring();
      all_time_ |= is_over;
      if (++frames == options_.iterations || is_over || !screen_.is_terminal()) draw();
      if (is_over) return is_alive;
    }
    return true;
  }

 private:
  /// False to quit.
  bool obey(int key) {
    all_time_ ^= key == 'a';
    options_.per_thread ^= key == 't';
    return key != 'q';
  }

  /// Another controller may have cleared or restarted the measuring. False if it failed because the process was ending.
  bool refresh() {
    try {
      process_.refresh();
      return true;
    } catch (const Error&) {
      if (wait_.at_most(std::chrono::seconds{1}) == LiveWait::Cause::process_ended) return false;
      throw;
    }
  }

  void take_results() {
    results::StatResult now = process_.results();
    recent_ = results::change_since(total_, now);
    total_ = std::move(now);
  }

  void draw() {
    const results::StatResult& result = all_time_ ? total_ : recent_;
    TextBuffer frame;
    frame.print("Regions of {}, over {} {}\n", printable(result.target), all_time_ ? "all" : "the last",
                duration_text(static_cast<double>(result.elapsed_ns)));
    for (const Warning& warning : result.ledger.warnings()) frame.print("! {}\n", printable(warning.message));
    frame.append('\n');
    results::write_region_top(frame, result, {options_.per_thread, screen_.width()});
    const auto lines = split_lines(frame.view());
    screen_.draw({{lines.begin(), lines.end()}, " q quit   a all time or last interval   t threads "});
  }

  regions::RemoteProcess& process_;
  LiveWait& wait_;
  RegionsTopOptions options_;
  Screen screen_;
  results::StatResult total_;
  results::StatResult recent_;
  bool all_time_ = false;
};

}  // namespace

bool watch_regions(regions::RemoteProcess& process, LiveWait& wait, const RegionsTopOptions& options) {
  return RegionsTop{process, wait, options}.run();
}

}  // namespace hodo::cli
