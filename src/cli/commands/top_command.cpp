#include "base/core/error.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/record_flags.hpp"
#include "cli/screen.hpp"
#include "live/live_profile.hpp"
#include "live/live_recording.hpp"
#include "output/terminal/browser.hpp"
#include "output/terminal/top_heading.hpp"
#include "recorder/aux_plan.hpp"
#include "recorder/recorder.hpp"

namespace hodo::cli {
namespace {

class TopCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        "Show a live profile of a process or the machine", "[FLAGS] [-p PID | -a | [--] COMMAND...]",
        "Samples a running process, a command or (by default) the whole machine, and shows the functions that took the "
        "most in the last few seconds. Lost samples are shown as they happen. Nothing is written to disk.\n\n"
        "It has the keys of 'hodo report --tui', which ? lists. Space also freezes the view, and z starts afresh. If "
        "the output is no terminal, each refresh follows the last.",
        "hodo top\n"
        "hodo top -p 1234 -g\n"
        "hodo top -e page-faults --sort comm,dso\n"
        "hodo top -p 1234 -n 1 --delay 5s > busy.txt"};
  }

  void declare(Flags& flags) override {
    using namespace std::chrono_literals;
    flags.command_line(settings_.scope.command);
    add_scope_flags(flags, settings_.scope);
    add_sample_flags(flags, settings_);
    flags.option("-s,--sort", "KEYS", sort_keys_,
                 "Group by these (default: dso,symbol, and comm for the whole machine)");
    flags.duration("-d,--delay", delay_, 1s, "The time between refreshes (default: 1s)");
    flags.duration("--window", window_, 1s, "Show the samples of this much time (default: 5s)");
    flags.duration("--duration", settings_.duration, 1s, "End after this long");
    flags.option("-n,--iterations", "N", iterations_, "End after this many refreshes");
    flags.option("-E,--entries", "N", entries_, "Rows to show (default: what fits the terminal, or 25)");
    flags.flag("--children", options_.by_children, "Order rows by inclusive weight");
    flags.flag("--full-names", options_.full_names, "Keep parameters and template arguments in names");
    flags.flag("--stdio", [] {}, "Accepted for perf's sake");
    add_strict_flag(flags, strict_);
  }

  int run() override {
    auto& scope = settings_.scope;
    scope.all_cpus |= scope.launches() && scope.command.empty();
    check_settings(settings_);
    if (*delay_ < std::chrono::milliseconds{100} || *window_ / *delay_ > 10'000) {
      throw UsageError{"--delay must be at least 100ms, and --window at most 10,000 times as long", ""};
    }
    for (const auto& choice : settings_.events) {
      if (choice.list.find(recorder::intel_pt_pmu) == std::string::npos) continue;
      throw UsageError{"'top' cannot show an Intel PT trace", "", "use 'hodo record', and then 'hodo trace'"};
    }
    if (sort_keys_.empty()) sort_keys_ = scope.is_system_wide() ? "comm,dso,symbol" : "dso,symbol";
    options_.keys = profile::parse_sort_keys(sort_keys_);
    profile_.emplace(output::Browser::keys_needed(options_.keys),
                     static_cast<std::size_t>(std::max<long>(*window_ / *delay_, 1)));
    browser_.emplace(options_, std::bind_front(&live::LiveProfile::annotate, &*profile_));
    show_sum();

    settings_.counts_each_thread = false;
    auto outcome = recorder::record(
        settings_, recording_,
        {.keep_going = [this](const auto& close_books) { return tick(close_books); }, .finished = [this] { leave(); }});
    outcome.ledger.merge(outcome.afterwards);
    const int verdict = finish(outcome.ledger, strict_);
    return outcome.status != 0 && !has_quit_ ? outcome.status : verdict;
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Called ten times a second.
  bool tick(const std::function<void()>& close_books) {
    bool changed = !piece_start_;
    if (!piece_start_) piece_start_ = Clock::now();
    while (const auto key = screen_.take_key()) {
      if ((has_quit_ = !obey(*key))) return false;
      changed = true;
    }
    // Ticks are a little late, so the nearest one will do.
    if (Clock::now() - *piece_start_ + std::chrono::milliseconds{50} >= *delay_) {
      close_books();
      refresh();
      has_quit_ = ++refreshes_ == iterations_;
    } else if (screen_.is_terminal() && changed) {
      draw();
    }
    return !has_quit_;
  }

  /// Interrupts are still held back, so a second Ctrl-C cannot leave the terminal in our modes.
  void leave() {
    if (!has_quit_) refresh();
    screen_.close();
  }

  /// False to quit.
  bool obey(int key) {
    if (browser_->is_typing() || (key != ' ' && key != 'z')) return browser_->press(key);
    is_frozen_ ^= key == ' ';
    if (key == 'z') profile_->clear();
    show_sum();
    return true;
  }

  /// A tree or a listing stays as it was opened.
  void show_sum() {
    if (is_frozen_ || browser_->is_in_detail()) return;
    const auto recent = std::make_shared<const profile::Recent>(profile_->sum());
    browser_->show({recent, &recent->profile}, [this, recent](const auto& /*profile*/, std::size_t event) {
      auto lines = output::top_heading(*recent, event, settings_.scope.description());
      if (is_frozen_ || browser_->is_in_detail()) lines[0] += " (frozen)";
      return lines;
    });
  }

  void refresh() {
    const auto now = Clock::now();
    const std::chrono::nanoseconds duration = now - piece_start_.value_or(now);
    piece_start_ = now;
    profile_->add(recording_.take(), static_cast<std::uint64_t>(duration.count()));
    show_sum();
    draw();
  }

  void draw() {
    screen_.draw(
        browser_->draw(screen_.width(), screen_.height(), screen_.is_terminal() ? entries_ : entries_.value_or(25)));
  }

  recorder::Settings settings_;
  std::string sort_keys_;
  std::optional<std::chrono::nanoseconds> delay_ = std::chrono::seconds{1};
  std::optional<std::chrono::nanoseconds> window_ = std::chrono::seconds{5};
  std::uint64_t iterations_ = 0;
  std::optional<std::uint64_t> entries_;
  bool strict_ = false;
  output::Browser::Options options_{.more_keys = "  space freeze ",
                                    .listed_part = "These are the samples of the last refresh only"};

  Screen screen_;
  live::LiveRecording recording_;
  std::optional<live::LiveProfile> profile_;
  std::optional<output::Browser> browser_;
  bool is_frozen_ = false;
  std::optional<Clock::time_point> piece_start_;
  std::uint64_t refreshes_ = 0;
  bool has_quit_ = false;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<TopCommand>(); }

}  // namespace hodo::cli
