#include "merge/roster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text/display.hpp"
#include "base/text/ranges.hpp"

namespace hodo::merge {
namespace {

constexpr std::size_t most_listed = 8;

std::string first_few(const std::vector<std::string>& items, std::size_t total, std::string_view separator) {
  const auto shown = std::span{items}.first(std::min(items.size(), most_listed));
  return fmt::format("{}{}", fmt::join(shown, separator),
                     total > shown.size() ? fmt::format(" and {} more", total - shown.size()) : "");
}

/// "2, 5-9"
std::string as_ranges(const std::vector<std::uint64_t>& numbers) {
  const auto ranges = ranges_of(numbers);
  return first_few(ranges, ranges.size(), ", ");
}

}  // namespace

std::optional<std::uint64_t> Roster::admit(const std::string& file, const JobRank& job, std::uint64_t elapsed_ns) {
  if (job.rank >= max_ranks || job.size > max_ranks) {
    throw Error{fmt::format("cannot merge '{}'", file), fmt::format("its job has over {} ranks", max_ranks)};
  }
  while (members_.contains(next_unstated_)) ++next_unstated_;
  const std::uint64_t rank = job.rank.value_or(next_unstated_);
  if (!members_.try_emplace(rank, results::MergeSummary::Member{rank, job.host, file, elapsed_ns}).second) {
    repeated_.push_back(fmt::format("'{}' (rank {})", file, rank));
    return std::nullopt;
  }
  if (job.size) {
    sizes_differ_ |= stated_size_ != 0 && stated_size_ != *job.size;
    stated_size_ = std::max(stated_size_, *job.size);
  }
  return rank;
}

void Roster::reject(const std::string& file, const Error& error) {
  damaged_.push_back(file);
  if (first_remedy_.empty()) first_remedy_ = error.remedy();
  if (first_causes_.size() < most_listed) first_causes_.emplace_back(error.what());
}

void Roster::relay(std::uint64_t rank, const Ledger& ledger) {
  for (const Finding& finding : ledger.findings()) {
    auto& of_code = relayed_[finding.code];
    auto same = std::ranges::find_if(of_code, [&](const Relayed& known) {
      return known.sum.facts.subject == finding.facts.subject && known.sum.remedy == finding.remedy;
    });
    if (same == of_code.end() && of_code.size() < most_listed) {
      same = of_code.insert(same, Relayed{finding});
      same->sum.facts.count = same->sum.facts.total = std::nullopt;
    } else if (same == of_code.end()) {
      // Ranks that each name a file of their own must not fill the screen.
      (--same)->sum.facts.subject.clear();
      same->is_alike = false;
    }
    same->add(rank, finding);
  }
}

void Roster::Relayed::add(std::uint64_t rank, const Finding& finding) {
  if (finding.facts.count) sum.facts.count = sum.facts.count.value_or(0) + *finding.facts.count;
  if (finding.facts.total) sum.facts.total = sum.facts.total.value_or(0) + *finding.facts.total;
  is_alike &= finding.wording == sum.wording && finding.facts.detail == sum.facts.detail;
  if (first_messages.size() < most_listed)
    first_messages.push_back(fmt::format("rank {}: {}", rank, finding.message()));
  ++findings;
  if (ranks.empty() || ranks.back() != rank) ranks.push_back(rank);
}

Finding Roster::Relayed::finish() && {
  if (!is_alike) {
    sum.wording = Finding::quoted;
    sum.facts.detail = first_few(first_messages, findings, "; ");
    return std::move(sum);
  }
  std::ranges::sort(ranks);
  // Words that were made before the merge give one rank's figures, and not the sum.
  const char* const many = sum.wording == Finding::quoted ? "each of ranks" : "ranks";
  sum.origin = fmt::format("{} {}", ranks.size() == 1 ? "rank" : many, as_ranges(ranks));
  return std::move(sum);
}

results::MergeSummary Roster::finish(Ledger& ledger) const {
  const std::string causes = first_few(first_causes_, damaged_.size(), "; ");
  const std::string remedy = first_remedy_.empty() ? "name the files that each rank's -o wrote" : first_remedy_;
  if (members_.empty()) throw Error{"nothing to merge", causes, remedy};

  results::MergeSummary summary{.damaged_files = damaged_};
  summary.ranks.reserve(members_.size());
  for (const auto& [rank, member] : members_) summary.ranks.push_back(member);
  const std::uint64_t size = expected_.value_or(std::max(stated_size_, members_.rbegin()->first + 1));
  for (std::uint64_t rank = 0; rank < size; ++rank) {
    if (!members_.contains(rank)) summary.missing_ranks.push_back(rank);
  }

  if (!summary.missing_ranks.empty()) {
    ledger.add({"missing-ranks",
                "the totals lack {count} of {total:rank}: rank {detail}",
                "check that those ranks finished, and that their files were copied from every host",
                {.count = summary.missing_ranks.size(), .total = size, .detail = as_ranges(summary.missing_ranks)}});
  }
  if (!damaged_.empty()) {
    ledger.add(
        {"damaged-ranks", "{count:file} left out: {detail}", remedy, {.count = damaged_.size(), .detail = causes}});
  }
  if (!repeated_.empty()) {
    ledger.add({"repeated-ranks",
                "left out, because an earlier file has the same rank: {detail}",
                "merge the files of one job",
                {.count = repeated_.size(), .detail = first_few(repeated_, repeated_.size(), ", ")}});
  }
  if (sizes_differ_)
    ledger.add({"mixed-jobs", "the files come from jobs of different sizes", "merge the files of one job"});
  for (const auto& [code, of_code] : relayed_) {
    for (Relayed entry : of_code) ledger.add(std::move(entry).finish());
  }
  return summary;
}

}  // namespace hodo::merge
