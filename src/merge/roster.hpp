// Which ranks of a job have been seen, and which are missing, damaged or there twice.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/result.hpp"

namespace hodo::merge {

class Roster {
 public:
  static constexpr std::uint64_t max_ranks = 1 << 24;

  /// `expected_ranks` overrides the job size that the files state.
  explicit Roster(std::optional<std::uint64_t> expected_ranks = {}) : expected_{expected_ranks} {}

  /// The file's rank, or nothing if that rank is in already. Files made outside a job are numbered as they come.
  /// Throws an Error if the rank is past `max_ranks`.
  std::optional<std::uint64_t> admit(const std::string& file, const JobRank& job, std::uint64_t elapsed_ns);
  /// The file could not be used at all.
  void reject(const std::string& file, const Error& error);
  /// Takes over a rank's findings. Those with one code and subject become one, with the sums of their figures.
  void relay(std::uint64_t rank, const Ledger& ledger);

  /// Throws an Error if no file was usable.
  [[nodiscard]] results::MergeSummary finish(Ledger& ledger) const;

 private:
  struct Relayed {
    Finding sum;
    std::vector<std::uint64_t> ranks;
    std::vector<std::string> first_messages;
    std::size_t findings = 0;
    bool is_alike = true;  ///< They differ only in their counts and totals, so one sentence fits the sums.

    void add(std::uint64_t rank, const Finding& finding);
    [[nodiscard]] Finding finish() &&;
  };

  std::optional<std::uint64_t> expected_;
  std::uint64_t stated_size_ = 0;
  bool sizes_differ_ = false;
  std::uint64_t next_unstated_ = 0;
  std::map<std::uint64_t, results::MergeSummary::Member> members_;
  std::vector<std::string> damaged_;
  std::vector<std::string> first_causes_;
  std::string first_remedy_;
  std::vector<std::string> repeated_;
  std::map<std::string, std::vector<Relayed>> relayed_;  ///< By code.
};

}  // namespace hodo::merge
