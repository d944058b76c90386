#pragma once

#include "pt/filters.hpp"
#include "trace/input/kernel_code.hpp"

namespace hodo::trace {

/// The code of one process and the kernel, as they were mapped at one moment.
class TracedCode final : public pt::CodeSource {
 public:
  /// What all of a recording's address spaces share.
  struct Shared {
    const History& history;
    Names& names;
    KernelCode kernel;
    pt::Address kernel_start = 0;
    std::vector<pt::AddressFilter> filters;
  };
  struct Version {
    SpaceId space{};
    SpaceId kernel_space{};
    std::size_t kernel_patches = 0;

    auto operator<=>(const Version&) const = default;
  };

  TracedCode(const Shared& shared, Version version) : shared_{shared}, version_{version} {}

  [[nodiscard]] std::optional<pt::CodeRegion> region_at(pt::Address address) const override;
  [[nodiscard]] bool is_filtered_out(pt::Address address) const override;
  [[nodiscard]] pt::FunctionName function_at(pt::Address address) const override;

  /// Null if nothing is mapped there.
  [[nodiscard]] const Mapping* mapping_at(pt::Address address) const;

 private:
  const Shared& shared_;
  Version version_;
};

}  // namespace hodo::trace
