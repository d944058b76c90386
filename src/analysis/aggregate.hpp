#pragma once

#include "analysis/cataloguer.hpp"
#include "analysis/collector.hpp"
#include "profile/sort_key.hpp"

namespace hodo::analysis {

/// What to keep of a recording. Whatever is not asked for is summed away.
struct Request {
  replay::Query query;
  /// The sample and branch keys among these become the profile's group keys; a branch key counts branches.
  profile::SortKeys keys;
  bool timeline = false;
  /// An event that a hybrid CPU has once for each kind of core becomes one, for views that show a single event.
  bool joins_core_types = false;

  [[nodiscard]] bool counts_branches() const;
};

/// One parallel scan, summed. The ledger is the session's, and says so if nothing was selected.
[[nodiscard]] profile::Profile aggregate(replay::Session& session, const Request& request);

/// `aggregate` in its steps, for a reader that also looks at the samples, or goes back from frames to their code.
class Aggregation {
 public:
  Aggregation(replay::Session& session, const Request& request, unsigned workers);

  /// The request's, with all that its keys need.
  [[nodiscard]] const replay::Query& query() const { return query_; }
  [[nodiscard]] std::vector<store::SampleSink*> sinks() { return store::pointers_to(collectors_); }
  /// After the scan.
  [[nodiscard]] profile::Profile finish(const store::Account& account);
  [[nodiscard]] const RawFrame& origin(store::FrameId frame) const { return *ids_.origins[raw(frame)]; }

 private:
  /// One worker's share of a group.
  struct Part {
    std::size_t worker = 0;
    Collector::RawGroup* group = nullptr;
  };

  void add_threads(profile::Profile& profile);
  /// Makes the profile's groups, still empty, and returns the parts of each.
  [[nodiscard]] std::vector<std::vector<Part>> name_groups(profile::Profile& profile, const store::Account& account);
  void join_group(const std::vector<Part>& parts, profile::Group& group) const;

  replay::Session& session_;
  replay::Query query_;
  profile::SortKeys group_keys_;
  bool timeline_;
  bool joins_core_types_;
  std::deque<Collector> collectors_;
  CatalogIds ids_;
  HashMap<Tid, std::uint32_t> thread_indexes_;
  unsigned bucket_shift_ = 0;
  std::uint64_t first_bucket_ = 0;
};

}  // namespace hodo::analysis
