#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "regions/markers/gate.hpp"

namespace hodo::regions {

/// The region names of this process. They are kept for good, so the views stay valid.
class Names {
 public:
  static constexpr std::size_t limit = 65'000;

  [[nodiscard]] static Names& of_process();

  /// RegionId::none past the limit, or for a name that is too long.
  [[nodiscard]] RegionId intern(std::string_view name) noexcept;
  /// The same, remembered in a marker's `site`.
  [[nodiscard]] RegionId of_site(std::uint32_t* site, const char* name) noexcept;
  [[nodiscard]] std::string_view text(RegionId id) noexcept;

  /// Held across fork().
  [[nodiscard]] std::mutex& mutex() { return mutex_; }

 private:
  std::mutex mutex_;
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, RegionId> ids_;
};

}  // namespace hodo::regions
