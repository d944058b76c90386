#include "recorder/family_filter.hpp"

#include <cstring>

#include "perfdata/sample_fields.hpp"
#include "recorder/record_views.hpp"

namespace hodo::recorder {
namespace {

/// After it has reported its end, a thread frees its memory. No id is used again as soon as this.
constexpr std::uint64_t afterlife_ns = 100'000'000;

}  // namespace

FamilyFilter::FamilyFilter(const perfdata::Preamble& preamble, Tid command)
    : events_{event_list_of(preamble)},
      first_wait_event_{preamble.events.size() - preamble.wait_events},
      members_{{command, {.born = Timestamp{UINT64_MAX}}}} {}

void FamilyFilter::learn_members(Bytes records) {
  std::erase_if(ended_, [&](Tid tid) {
    const auto member = members_.find(tid);
    if (member == members_.end() || member->second.ended == Timestamp{UINT64_MAX}) return true;
    if (member->second.ended + afterlife_ns >= latest_) return false;
    members_.erase(member);
    return true;
  });
  // The rings come one after another, so a thread's end may stand before its birth.
  for (const std::uint32_t type : {PERF_RECORD_FORK, PERF_RECORD_EXIT, PERF_RECORD_COMM}) {
    for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes) {
      if (record.header.type != type) return;
      const perfdata::Trailer trailer = events_.trailer(record);
      latest_ = std::max(latest_, trailer.time);
      const auto task = perfdata::TaskRecord::parse(record);
      if (type == PERF_RECORD_FORK && task) members_[task->tid] = {trailer.time};
      if (type == PERF_RECORD_FORK) return;
      Member& member = members_[trailer.tid];
      if (type == PERF_RECORD_EXIT && member.born <= trailer.time) {
        member.ended = trailer.time;
        ended_.push_back(trailer.tid);
      }
      // Until its exec, the command is still our own code.
      if (type == PERF_RECORD_COMM && member.born == Timestamp{UINT64_MAX}) member.born = trailer.time;
      // A thread that calls exec takes the id of the first one, which has then ended.
      if (type == PERF_RECORD_COMM && member.ended < trailer.time) member.ended = Timestamp{UINT64_MAX};
    });
  }
}

std::size_t FamilyFilter::apply(std::span<std::byte> records) {
  learn_members(records);
  std::size_t kept = 0;
  perfdata::SampleFields fields;
  const auto is_ours = [&](const perfdata::RecordView& record) {
    const perfdata::Event* event = events_.of_sample(record.body);
    if (event != nullptr && raw(event->id) >= first_wait_event_) return true;
    if (event == nullptr || perfdata::parse_sample(*event, record, fields) != perfdata::SampleFault::none) return false;
    const auto member = members_.find(fields.tid);
    return member != members_.end() && fields.time >= member->second.born &&
           fields.time - std::min(fields.time, member->second.ended) < afterlife_ns;
  };
  for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    if (record.header.type == PERF_RECORD_SAMPLE && !is_ours(record)) return;
    std::memmove(records.data() + kept, whole.data(), whole.size());
    kept += whole.size();
  });
  return kept;
}

}  // namespace hodo::recorder
