#include "base/core/error.hpp"
#include "base/io/output.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "output/counts/listing.hpp"

namespace hodo::cli {
namespace {

class ListCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Search events, groups and metrics, for this CPU or a named one",
            .usage = "[FLAGS] [KIND...] [PATTERN...]",
            .description =
                "A pattern is part of a name, or a whole name with wildcards, in any letter case and in Intel's, "
                "libpfm4's or LIKWID's spelling. If no name matches, descriptions are searched.\n\n"
                "A kind is one of events, groups, metrics, sw, hw, hwcache, pmu, vendor and tracepoints.",
            .examples =
                "hodo list fault\n"
                "hodo list groups\n"
                "hodo list -M os\n"
                "hodo list --cpuid GenuineIntel-6-55-4 --details 'cycle_activity.*'\n"
                "hodo list --cpuid GenuineIntel-6-8F -e UOPS_ISSUED.ANY:c=1:i:u"};
  }

  void declare(Flags& flags) override {
    flags.option("--cpuid", "ID", cpu_id_, "List for this CPU, such as GenuineIntel-6-55-4, and not for this machine");
    add_event_path_flag(flags, event_path_);
    flags.option("-e,--event", "EVENTS", event_lists_, "Show how these events are encoded");
    flags.option("-M,--group", "GROUP", groups_, "Explain this group, metric or group file");
    flags.flag("-v,--details", details_, "Show encodings, formulas and explanations");
    result_.declare(flags);
    add_strict_flag(flags, strict_);
    flags.operands(words_);
  }

  int run() override {
    const bool describes = !event_lists_.empty() || !groups_.empty();
    if (describes && !words_.empty())
      throw UsageError{"cannot list", "-e and -M take no pattern", "give one or the other"};
    const auto machine = cpu_id_.empty() ? events::Machine::host(event_path_)
                                         : events::Machine::named(events::CpuId::parse(cpu_id_), event_path_);
    const events::Resolver resolver{machine};
    const auto listing =
        describes ? metrics::describe(resolver, event_lists_, groups_) : metrics::search(resolver, words_);

    auto out = result_.open();
    const output::ListingStyle style{out.terminal_width(), details_ || describes};
    return deliver(out, listing.ledger, strict_, [&] {
      switch (result_.format()) {
        case Format::text: return output::write_listing_text(out, listing, style);
        case Format::json: return output::write_listing_json(out, listing);
        case Format::csv: return output::write_listing_csv(out, listing);
      }
    });
  }

 private:
  std::vector<std::string> words_;
  std::vector<std::string> event_lists_;
  std::vector<std::string> groups_;
  std::string cpu_id_;
  std::string event_path_;
  ResultFlags result_;
  bool details_ = false;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<ListCommand>(); }

}  // namespace hodo::cli
