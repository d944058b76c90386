#pragma once

#include "base/core/interner.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "profile/sort_key.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// Numbers the values of a tracepoint's field, for one worker.
class FieldReader {
 public:
  /// Throws a UsageError if no event of the recording has the field.
  FieldReader(const replay::Session& session, const profile::SortKey& key);

  [[nodiscard]] std::uint64_t number(const store::Sample& sample);
  [[nodiscard]] const std::string& describe(std::uint64_t number) const { return values_[id_at<ValueId>(number)]; }

 private:
  enum class ValueId : std::uint32_t {};

  std::vector<std::optional<perfdata::TracepointField>> by_event_;
  Interner<ValueId> values_;
};

}  // namespace hodo::analysis
