#include "merge/count_merger.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "results/sums.hpp"

namespace hodo::merge {

using results::Over;

void CountMerger::add(const std::string& file, const results::StatResult& result) {
  if (result.merged) throw Error{fmt::format("cannot merge '{}'", file), "it is a merged result itself"};
  auto regions = results::sum_over_threads(result);
  formulas_.learn(result.recipes);
  const auto rank = roster_.admit(file, result.job, result.elapsed_ns);
  if (!rank) return;
  roster_.relay(*rank, result.ledger);
  if (added_++ == 0) {
    sum_.command = result.command;
    sum_.target = result.target;
    sum_.host_wide = result.host_wide;
  }
  hosts_.insert(result.job.host);
  sum_.elapsed_ns = std::max(sum_.elapsed_ns, result.elapsed_ns);
  add_to_spread(sum_.elapsed_spreads, Over::ranks, static_cast<double>(result.elapsed_ns), *rank);
  if (result.user_ns) sum_.user_ns = sum_.user_ns.value_or(0) + *result.user_ns;
  if (result.system_ns) sum_.system_ns = sum_.system_ns.value_or(0) + *result.system_ns;
  sum_.max_resident_bytes = std::max(sum_.max_resident_bytes, result.max_resident_bytes);
  if (sum_.exit_status.value_or(0) == 0) sum_.exit_status = result.exit_status;
  if (const int status = result.exit_status.value_or(0); status != 0) {
    Ledger failure;
    failure.add({"rank-failed",
                 "the command ended with status {detail}",
                 "its counts may cover less work than the other ranks'",
                 {.detail = std::to_string(status)}});
    roster_.relay(*rank, failure);
  }

  add_totals(result, *rank);
  if (result.regions) sum_.regions.emplace();
  for (auto& region : regions) {
    drop_repeated_sockets(region.values, result.job.host + '\n' + region.name);
    results::add_rank(regions_[region.name], region, *rank);
  }
  if (keep_rows_) sum_.rows.push_back({.label = fmt::format("rank {}", *rank), .rank = *rank, .values = result.values});
}

void CountMerger::add_totals(const results::StatResult& result, std::uint64_t rank) {
  const std::string& host = result.job.host;
  const bool repeats_another = result.host_wide && !counted_once_.insert(host + '\n' + result.target).second;
  if (repeats_another) return;
  ++distinct_;
  results::Values own = result.values;
  drop_repeated_sockets(own, host);
  results::add_rank(sum_.values, own, rank);
}

void CountMerger::drop_repeated_sockets(results::Values& values, const std::string& place) {
  for (auto& count : values.counts) {
    if (!count.socket_wide) continue;
    const auto key = fmt::format("{}\n{}\n{}", place, count.group, count.event);
    if (count.has_value() && counted_once_.insert(key).second) continue;
    if (count.has_value()) count.status = results::Status::not_scheduled;
    count.amount = {};
  }
}

void CountMerger::note_partial_counts() {
  for (const auto& count : sum_.values.counts) {
    const auto* ranks = find_spread(count.spreads, Over::ranks);
    const std::uint64_t expected = count.socket_wide ? hosts_.size() : distinct_;
    if (ranks == nullptr || ranks->count >= expected) continue;
    sum_.ledger.add({"partly-counted",
                     "'{subject}' was counted in only {count} of {total} {detail}",
                     "its total, and metrics that use it, are too low",
                     {.subject = count.event,
                      .count = ranks->count,
                      .total = expected,
                      .detail = count.socket_wide ? "hosts" : "ranks"}});
  }
}

results::StatResult CountMerger::finish() && {
  sum_.merged = roster_.finish(sum_.ledger);
  if (hosts_.size() == 1) sum_.job.host = *hosts_.begin();
  sum_.recipes = formulas_.recipes();
  formulas_.evaluate(sum_.values, sum_.elapsed_ns);
  note_partial_counts();
  std::vector<std::string_view> in_some_ranks;
  for (auto& [name, region] : regions_) {
    formulas_.evaluate(region);
    if (region.time_spreads.front().count < added_) in_some_ranks.emplace_back(name);
    sum_.regions->push_back(std::move(region));
  }
  if (!in_some_ranks.empty()) {
    constexpr std::size_t most_named = 8;
    const auto named = std::span{in_some_ranks}.first(std::min(in_some_ranks.size(), most_named));
    sum_.ledger.add({"region-in-some-ranks",
                     "only some ranks entered {count:region}, whose spreads are over those: {subject}",
                     "if all ranks do the same work, check that they ran the same program to its end",
                     {fmt::format("{}", fmt::join(named, ", ")), in_some_ranks.size(), regions_.size()}});
  }
  std::sort(sum_.rows.begin(), sum_.rows.end(),
            [](const auto& left, const auto& right) { return left.rank < right.rank; });
  for (auto& row : sum_.rows) row.values = results::aligned_to(sum_.values, row.values);
  return std::move(sum_);
}

}  // namespace hodo::merge
