#include "analysis/slow.hpp"
#include "cli/command.hpp"
#include "cli/flags/wait_view_flags.hpp"
#include "cli/leave_to_exit.hpp"

namespace hodo::cli {
namespace {

class SlowCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Explain why the slowest calls of a region were slow",
            .usage = "[FLAGS] [REGION]",
            .description =
                "Compares the slowest hundredth of the calls with the others, and says where the extra time went: on a "
                "CPU in which function, "
                "blocked where and on whom, or waiting for a CPU. REGION is a marked region, a probe, or a function in "
                "an Intel PT trace; by default, "
                "the region with the most time.",
            .examples =
                "hodo record --off-cpu --probe handle_request -p 1234 --duration 30s && hodo slow\n"
                "hodo slow handle_request --slower-than 20ms --call 2"};
  }

  void declare(Flags& flags) override {
    view_.declare(flags);
    flags.duration("--slower-than", slower_than_, std::chrono::milliseconds{1},
                   "Calls that take longer are slow (default: the 99th percentile)");
    flags.bounded("--call", "N", call_, {1, UINT32_MAX}, "Show the timeline of the Nth slowest call (default 1)");
    flags.operands(regions_);
  }

  int run() override {
    if (regions_.size() > 1)
      throw UsageError{"'hodo slow' takes one region", "",
                       "name the recording with -i, and quote a name that has spaces"};
    analysis::SlowRequest request{
        .query = view_.replay.query, .region = regions_.empty() ? "" : regions_[0], .shown_call = call_ - 1};
    if (slower_than_) request.slower_than_ns = slower_than_->count();
    auto out = view_.result.open();
    auto session = view_.open(out);
    const profile::SlowCalls slow = analysis::explain_slow_calls(*session, request);
    leave_to_exit(std::move(session));
    return view_.deliver(out, slow, output::write_slow_text, output::write_slow_json, output::write_slow_csv);
  }

 private:
  WaitViewFlags view_;
  std::vector<std::string> regions_;
  std::optional<std::chrono::nanoseconds> slower_than_;
  std::size_t call_ = 1;
};

}  // namespace

std::unique_ptr<Command> make_slow_command() { return std::make_unique<SlowCommand>(); }

}  // namespace hodo::cli
