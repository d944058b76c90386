#include "live/live_profile.hpp"

#include <algorithm>

#include "profile/rows.hpp"
#include "replay/scan/session.hpp"

namespace hodo::profile {

LiveProfile::LiveProfile(SortKeys keys, replay::Options options, std::size_t pieces_kept)
    : request_{.keys = std::move(keys)}, options_{std::move(options)}, pieces_kept_{pieces_kept} {
  const auto needs_lines = [](const SortKey* key) { return key->innermost; };
  if (std::any_of(request_.keys.begin(), request_.keys.end(), needs_lines)) request_.detail = Detail::lines;
  request_.prepare(options_.detail);
}

void LiveProfile::add(perfdata::Recording piece, std::uint64_t duration_ns) {
  replay::Session session{std::move(piece), options_};
  const Profile profile = aggregate(session, request_);
  const replay::Account account = session.account();
  // The totals of lost samples come at the very end, and repeat what has been told as it happened.
  Piece summed{profile.events, std::vector<RowMap>(profile.events.size()), duration_ns, account.lost_events,
               account.ledger};
  const Rows rows{profile, {.keys = request_.keys}};
  for (std::size_t event = 0; event < profile.events.size(); ++event) {
    for (const profile::Row& row : rows.of_event(event)) {
      std::vector<std::string> values(request_.keys.size());
      for (std::size_t key = 0; key < values.size(); ++key) values[key] = profile[rows.value(row, key)];
      summed.rows[event][std::move(values)] = {row.self, row.children_period};
    }
    all_samples_ += profile.events[event].selected.samples;
  }
  all_lost_ += summed.lost;
  pieces_.push_back(std::move(summed));
  if (pieces_.size() > pieces_kept_) pieces_.pop_front();
}

std::vector<LiveProfile::Table> LiveProfile::tables() const {
  std::vector<Table> tables;
  for (std::size_t event = 0; !pieces_.empty() && event < pieces_.back().events.size(); ++event) {
    Table& table = tables.emplace_back(Table{pieces_.back().events[event]});
    table.event.selected = {};
    table.event.effective_samples = 0;
    RowMap sums;
    for (const Piece& piece : pieces_) {
      if (event >= piece.events.size()) continue;
      table.event.selected += piece.events[event].selected;
      table.event.effective_samples += piece.events[event].effective_samples;
      table.event.has_stacks |= piece.events[event].has_stacks;
      for (const auto& [values, figures] : piece.rows[event]) {
        Figures& sum = sums[values];
        sum.self += figures.self;
        sum.children_period += figures.children_period;
      }
    }
    for (const auto& [values, figures] : sums) table.rows.push_back({values, figures});
    std::stable_sort(table.rows.begin(), table.rows.end(), [](const Row& left, const Row& right) {
      return std::tie(left.figures.self.period, left.figures.children_period) >
             std::tie(right.figures.self.period, right.figures.children_period);
    });
  }
  return tables;
}

std::uint64_t LiveProfile::duration_ns() const {
  std::uint64_t sum = 0;
  for (const Piece& piece : pieces_) sum += piece.duration_ns;
  return sum;
}

std::uint64_t LiveProfile::lost() const {
  std::uint64_t sum = 0;
  for (const Piece& piece : pieces_) sum += piece.lost;
  return sum;
}

Ledger LiveProfile::ledger() const {
  Ledger newest;
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    for (const Finding& warning : piece->ledger.findings()) {
      if (warning.code != "lost-samples" && !newest.has(warning.code)) newest.add(warning);
    }
  }
  return newest;
}

}  // namespace hodo::profile
