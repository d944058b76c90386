#pragma once

#include <optional>

#include "base/core/interner.hpp"
#include "perfdata/write/sideband.hpp"
#include "recorder/record_filter.hpp"

namespace hodo::recorder {

/// Numbers the regions of markers and probes, and stores their names and calls.
class CallWriter final : public RecordFilter {
 public:
  using RecordFilter::RecordFilter;

  /// As in a sample.
  [[nodiscard]] std::uint32_t region_named(std::string_view name);
  /// `call.region` is set from `region`.
  void add(std::uint32_t region, perfdata::RegionCall call);

  void begin(const perfdata::Preamble& preamble) override;
  void write(Bytes records) override;
  void commit() override;
  void finish() override;

 private:
  enum class NameId : std::uint32_t {};

  void note_new_names();
  void flush();

  std::optional<perfdata::Sideband> sideband_;
  Interner<NameId> names_;
  std::size_t names_noted_ = 0;
  std::vector<perfdata::RegionCall> calls_;
  perfdata::ByteBuilder records_;
};

}  // namespace hodo::recorder
