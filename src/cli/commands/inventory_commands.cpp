#include <fmt/core.h>

#include <set>

#include "base/text/escape.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "perfdata/recording.hpp"

namespace hodo::cli {
namespace {

/// Lists something that a recording's header or side band holds.
class InventoryCommand final : public Command {
 public:
  using List = void (*)(Output&, const perfdata::Recording&);

  InventoryCommand(Help help, List list) : help_{help}, list_{list} {}

  [[nodiscard]] Help help() const override { return help_; }
  void declare(Flags& flags) override {
    add_input_flag(flags, input_);
    add_output_flag(flags, output_);
    flags.flag("-f,--force", [] {}, "Accepted for perf's sake; hodo reads a file whoever owns it");
  }
  int run() override {
    auto out = Output::open(output_);
    const auto recording = perfdata::Recording::open(input_);
    list_(out, recording);
    out.commit();
    return finish_listing(recording.complete(), recording.name());
  }

 private:
  Help help_;
  List list_;
  std::string input_;
  std::string output_;
};

void list_build_ids(Output& out, const perfdata::Recording& recording) {
  std::set<std::string> listed;
  const auto list = [&](const BuildId& id, std::string_view path) {
    const std::string line = fmt::format("{} {}\n", id.hex(), printable(path));
    if (!id.empty() && listed.insert(line).second) out.append(line);
  };
  for (const perfdata::BuildIdRecord& entry : recording.header().build_ids) list(entry.id, entry.path);
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment /*moment*/) {
    const auto map = record.header.type == PERF_RECORD_MMAP2 ? perfdata::MmapRecord::parse(record) : std::nullopt;
    if (map && map->executable) list(map->build_id, map->path);
  });
}

void list_recorded_events(Output& out, const perfdata::Recording& recording) {
  for (const perfdata::Event& event : recording.events().all()) out.print("{}\n", printable(event.name));
}

}  // namespace

std::unique_ptr<Command> make_buildid_list_command() {
  return std::make_unique<InventoryCommand>(
      Help{"List a recording's binaries with their build ids", "[FLAGS]",
           "Prints a build id and a path on each line, as perf does.", "hodo buildid-list -i run.data"},
      list_build_ids);
}

std::unique_ptr<Command> make_evlist_command() {
  return std::make_unique<InventoryCommand>(
      Help{"List a recording's events", "[FLAGS]",
           "Prints a name on each line, as perf does. 'hodo report --header-only' has their settings.",
           "hodo evlist -i run.data"},
      list_recorded_events);
}

}  // namespace hodo::cli
