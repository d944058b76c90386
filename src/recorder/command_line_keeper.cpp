#include "recorder/command_line_keeper.hpp"

#include <fmt/format.h>

#include "base/io/procfs.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/record_views.hpp"

namespace hodo::recorder {
namespace {

class CommandLineKeeper final : public RecordFilter {
 public:
  CommandLineKeeper(std::unique_ptr<perfdata::Sink> next, const Settings& settings)
      : RecordFilter{std::move(next)}, settings_{settings} {}

  void write(Bytes records) override {
    // The kernel reports a program just before it sets its arguments up, so each gets a second try.
    for (const Pid pid : std::exchange(unread_, {})) read_command_line(pid);
    for_each_record_view(records, [this](const perfdata::RecordView& record, Bytes) {
      const auto comm = record.header.type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt;
      if (comm && raw(comm->pid) == raw(comm->tid) && !read_command_line(comm->pid)) unread_.push_back(comm->pid);
    });
    RecordFilter::write(records);
  }

  /// A file's notes are written anew at every commit, so these wait for the last.
  void finish() override {
    note(notes_);
    RecordFilter::finish();
  }

 private:
  bool read_command_line(Pid pid) {
    const auto now = settings_.now_ns().value_or(0);
    const auto words = command_line_of(pid);
    if (words.empty()) return false;
    notes_.add(perfdata::command_line_key,
               {std::to_string(raw(pid)), std::to_string(now), fmt::format("{}", fmt::join(words, " "))});
    return true;
  }

  const Settings& settings_;
  perfdata::Notes notes_;
  std::vector<Pid> unread_;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_command_line_keeper(std::unique_ptr<perfdata::Sink> next,
                                                         const Settings& settings) {
  return std::make_unique<CommandLineKeeper>(std::move(next), settings);
}

}  // namespace hodo::recorder
