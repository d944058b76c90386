#include "regions/markers/names.hpp"

#include "base/core/ids.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {

Names& Names::of_process() {
  static Names& names = *new Names;  // Never destroyed: other threads may pass markers while the process exits.
  return names;
}

RegionId Names::intern(std::string_view name) noexcept {
  const std::scoped_lock lock{mutex_};
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  if (name.size() > max_name_size || texts_.size() >= limit) return RegionId::none;
  try {
    const auto id = id_at<RegionId>(raw(RegionId::first_named) + texts_.size());
    ids_.emplace(texts_.emplace_back(name), id);
    return id;
  } catch (const std::bad_alloc&) {
    return RegionId::none;
  }
}

RegionId Names::of_site(std::uint32_t* site, const char* name) noexcept {
  if (const std::uint32_t known = observe(*site); known != 0 || name == nullptr) return RegionId{known};
  const RegionId id = intern(name);
  publish(*site, raw(id));
  return id;
}

std::string_view Names::text(RegionId id) noexcept {
  const std::scoped_lock lock{mutex_};
  return texts_[raw(id) - raw(RegionId::first_named)];
}

}  // namespace hodo::regions
