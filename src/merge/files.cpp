#include "merge/files.hpp"

#include "base/core/error.hpp"
#include "base/io/progress.hpp"
#include "merge/count_merger.hpp"
#include "results/result_json.hpp"

namespace hodo::merge {
namespace {

template <class Add>
void add_each(const std::vector<std::string>& files, Roster& roster, Add add) {
  Progress progress{"merging", files.size()};
  for (const std::string& file : files) {
    try {
      add(file);
    } catch (const SystemError& error) {
      if (error.is_shortage()) throw;
      roster.reject(file, error);
    } catch (const Error& error) {
      roster.reject(file, error);
    }
    progress.advance(1);
  }
}

}  // namespace

results::StatResult merge_saved_counts(const std::vector<std::string>& files,
                                       std::optional<std::uint64_t> expected_ranks, bool keep_rows) {
  Roster roster{expected_ranks};
  CountMerger merger{roster, keep_rows};
  add_each(files, roster, [&](const std::string& file) { merger.add(file, results::read_result(file)); });
  return std::move(merger).finish();
}

MergedProfile merge_recordings(const std::vector<std::string>& files, std::optional<std::uint64_t> expected_ranks,
                               const std::function<profile::Profile(const std::string&)>& read) {
  Roster roster{expected_ranks};
  ProfileMerger merger{roster};
  add_each(files, roster, [&](const std::string& file) { merger.add(file, read(file)); });
  auto merged = merger.finish();
  if (merged.events.empty())
    throw Error{"nothing to merge", "the recordings hold no samples, or none that the filters match",
                "see 'hodo check' for each"};
  return merged;
}

}  // namespace hodo::merge
