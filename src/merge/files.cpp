#include "merge/files.hpp"

#include "base/io/progress.hpp"
#include "base/text/text.hpp"
#include "counting/result_json.hpp"
#include "merge/count_merger.hpp"
#include "profile/aggregate.hpp"
#include "replay/scan/session.hpp"

namespace hodo::merge {
namespace {

template <class Add>
void add_each(const std::vector<std::string>& files, Roster& roster, Add add) {
  Progress progress{"merging", files.size()};
  for (const std::string& file : files) {
    try {
      add(file);
    } catch (const Error& error) {
      roster.reject(file, error);
    }
    progress.advance(1);
  }
}

JobPlace place_of(const perfdata::Header& header) {
  const auto number = [&](std::string_view key) { return parse_unsigned(header.metadata_value(key).value_or("")); };
  return {.host = header.host_name, .rank = number("rank"), .size = number("job_size")};
}

}  // namespace

counting::StatResult merge_saved_counts(const std::vector<std::string>& files,
                                        std::optional<std::uint64_t> expected_ranks, bool keep_rows) {
  Roster roster{expected_ranks};
  CountMerger merger{roster, keep_rows};
  add_each(files, roster, [&](const std::string& file) { merger.add(file, counting::read_result(file)); });
  return std::move(merger).finish();
}

MergedProfile merge_recordings(const std::vector<std::string>& files, std::optional<std::uint64_t> expected_ranks,
                               replay::Options options) {
  const profile::Request request;
  request.prepare(options.detail);
  options.progress = false;
  Roster roster{expected_ranks};
  ProfileMerger merger{roster};
  std::shared_ptr<symbols::Library> shared_binaries;
  add_each(files, roster, [&](const std::string& file) {
    auto recording = perfdata::Recording::open(file);
    // Ranks run the same binaries, so those are parsed once. An archive brings its own.
    const bool shares = recording.archived_files().empty();
    options.library = shares ? shared_binaries : nullptr;
    replay::Session session{std::move(recording), options};
    if (shares) shared_binaries = session.options().library;
    merger.add(file, place_of(session.recording().header()), profile::aggregate(session, request));
  });
  auto merged = std::move(merger).finish();
  if (merged.events.empty()) throw Error{"nothing to merge", "the recordings hold no samples", "record for longer"};
  return merged;
}

}  // namespace hodo::merge
