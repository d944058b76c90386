#include "live/live_profile.hpp"

#include "profile/sum.hpp"

namespace hodo::live {

LiveProfile::LiveProfile(profile::SortKeys keys, std::size_t pieces_kept)
    : request_{.query = {.columns = {.inlined = false}}, .keys = std::move(keys)}, pieces_kept_{pieces_kept} {}

void LiveProfile::add(perfdata::Recording piece, std::uint64_t duration_ns) {
  constexpr std::size_t spare_binaries = 256;
  const bool renews_library = !library_ || library_->binary_count() > most_binaries_;
  if (renews_library) library_ = std::make_shared<symbols::Library>();
  replay::Session& session = newest_.emplace(std::move(piece), replay::SessionOptions{.library = library_});
  profile::Profile profile = aggregate(session, request_);
  if (renews_library) most_binaries_ = 2 * library_->binary_count() + spare_binaries;
  // The totals of lost samples come at the very end, and repeat what has been told as it happened.
  const std::uint64_t lost = session.account().lost_events;
  for (const profile::EventSummary& event : profile.events) all_samples_ += event.selected.samples;
  all_lost_ += lost;
  pieces_.push_back({std::move(profile), duration_ns, lost});
  if (pieces_.size() > pieces_kept_) pieces_.pop_front();
}

profile::Annotation LiveProfile::annotate(std::string_view event, std::string_view name, std::string_view binary) {
  return newest_ ? analysis::Annotator{*newest_, request_.query}.annotate_exactly(event, name, binary)
                 : profile::Annotation{};
}

profile::Recent LiveProfile::sum() const {
  profile::ProfileSum sum;
  for (const Piece& piece : pieces_) sum.add(piece.profile);
  profile::Recent recent{.profile = sum.finish().profile, .all_samples = all_samples_, .all_lost = all_lost_};
  Ledger& ledger = recent.profile.ledger;
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    recent.profile.duration_ns += piece->duration_ns;
    recent.lost += piece->lost;
    for (const Finding& finding : piece->profile.ledger.findings()) {
      // These are of one piece; the heading has the window's own figures.
      if (finding.code == "lost-samples" || finding.code == "few-samples" || finding.code == "no-samples") continue;
      if (!ledger.has(finding.code)) ledger.add(finding);
    }
  }
  return recent;
}

}  // namespace hodo::live
