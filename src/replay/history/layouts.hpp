#pragma once

#include <absl/container/inlined_vector.h>

#include "base/core/id_map.hpp"
#include "replay/history/address_spaces.hpp"

namespace hodo::replay {

/// Which mappings each process and the kernel had, from moment to moment.
class alignas(64) Layouts {
 public:
  struct Change {
    enum class Kind : std::uint8_t { map, map_in_kernel, inherit, clear };

    Kind kind = Kind::map;
    Moment moment;
    Pid pid = no_pid;
    Pid parent = no_pid;
    Mapping mapping;
  };
  struct Layout {
    Moment from;
    SpaceId space{};
  };

  void reserve(std::size_t mappings) { spaces_.reserve(mappings); }
  /// Moments must not go back.
  void apply(const Change& change);

  [[nodiscard]] std::span<const Layout> of(Pid pid) const {
    const List* list = by_process_.find(pid);
    return list != nullptr ? std::span{*list} : std::span<const Layout>{};
  }
  [[nodiscard]] std::span<const Layout> of_kernel() const { return of_kernel_; }
  [[nodiscard]] const AddressSpaces& spaces() const { return spaces_; }

 private:
  /// Kept in place for a process that maps a few files and ends, as most do.
  using List = absl::InlinedVector<Layout, 5>;

  AddressSpaces spaces_;
  IdMap<Pid, List> by_process_;
  List of_kernel_;
};

}  // namespace hodo::replay
