#include "recorder/precision.hpp"

#include <algorithm>
#include <vector>

namespace hodo::recorder {
namespace {

/// The index of the first member that the kernel refuses, or the group's size.
std::size_t first_refused(std::span<const GroupMember> group, kernel::Target target) {
  std::vector<kernel::EventFd> opened;
  opened.reserve(group.size());
  for (const GroupMember& member : group) {
    perf_event_attr attr = *member.attr;
    attr.disabled = opened.empty();
    auto attempt = kernel::EventFd::try_open(attr, target, opened.empty() ? nullptr : opened.data());
    if (!attempt.event) break;
    opened.push_back(std::move(*attempt.event));
  }
  return opened.size();
}

}  // namespace

void settle_precision(std::span<const GroupMember> group, kernel::Target target) {
  const auto can_be_lowered = [](const GroupMember& member) {
    return member.most_precise && member.attr->precise_ip > 0;
  };
  for (const GroupMember& member : group) {
    if (member.most_precise) member.attr->precise_ip = 3;
  }
  while (std::ranges::any_of(group, can_be_lowered)) {
    const std::size_t refused = first_refused(group, target);
    if (refused == group.size()) return;
    // An earlier member may be the cause: on AMD, precision moves an event to another PMU.
    const auto suspects = group.first(refused + 1);
    const auto suspect = std::find_if(suspects.rbegin(), suspects.rend(), can_be_lowered);
    --(suspect != suspects.rend() ? *suspect : *std::ranges::find_if(group, can_be_lowered)).attr->precise_ip;
  }
}

}  // namespace hodo::recorder
