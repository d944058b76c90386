#pragma once

#include <cstddef>
#include <span>

#include "base/io/output.hpp"
#include "output/report/recording_facts.hpp"
#include "output/report/thread_times.hpp"
#include "output/report/waits.hpp"
#include "profile/companions.hpp"
#include "profile/rows.hpp"

namespace hodo::output {

struct ReportStyle {
  // To put before the rows.
  Facts header;
  std::optional<profile::Waits> waits;

  bool children = true;           ///< Give children values where there are stacks.
  bool callers_only_rows = true;  ///< Keep the rows that have no self value.
  bool relative = false;          ///< Shares are of what passed the filters, instead of the whole event.
  double least_share = 0;         ///< Leave out lighter rows.
  std::size_t most_rows = 0;      ///< For each event; 0 is no limit.

  // For text only.
  bool show_period = false;
  bool full_names = false;
  bool fractal = false;        ///< A call's share is of its parent's.
  std::size_t most_calls = 0;  ///< Lines in each tree; 0 is no limit.
  std::size_t width = 0;       ///< 0 is no limit.
  bool colour = false;
};

/// One event's rows, cut to a style's limits, and the arithmetic that every format shares.
class ShownRows {
 public:
  ShownRows(const profile::Rows& all, std::size_t event_index, const ReportStyle& style);

  [[nodiscard]] double share(std::uint64_t period) const;
  /// Of the row's self share, at 95% confidence.
  [[nodiscard]] double error(const profile::Row& row) const;

  const profile::EventSummary& event;
  bool children;
  std::span<const profile::Row> rows;
  std::span<const profile::Row> left_out;
  profile::Companions companions;

 private:
  std::uint64_t whole_;
};

void write_report_text(Output& out, const profile::Rows& rows, const ReportStyle& style);
void write_report_json(Output& out, const profile::Rows& rows, const ReportStyle& style);
void write_report_csv(Output& out, const profile::Rows& rows, const ReportStyle& style);

}  // namespace hodo::output
