#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/lazy.hpp"
#include "base/io/mapped_file.hpp"
#include "base/ledger.hpp"
#include "pt/filters.hpp"
#include "symbols/library.hpp"
#include "trace/input/raw_maps.hpp"
#include "trace/input/schedule.hpp"

namespace hodo::trace {

struct RawTraceOptions {
  std::string trace_path;  ///< "-" is standard input.
  std::string maps_path;   ///< Empty if no code is needed.
  std::optional<pt::CpuModel> cpu;
  pt::Timing timing;
  std::string filter;  ///< The address filter that was in force, in numbers.
  symbols::SearchOptions search;
};

/// A file of bare packets, and the one address space that a list of mappings describes.
class RawTrace final : private pt::CodeSource {
 public:
  /// Throws unless the trace has a PSB and the list is well formed. Code that cannot be read only makes gaps.
  explicit RawTrace(const RawTraceOptions& options);

  [[nodiscard]] const Schedule& schedule() const { return *schedule_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

 private:
  struct Module {
    std::string path;
    std::optional<symbols::Contents> contents;
    Lazy<const symbols::Binary*> binary;
  };
  struct Image {
    RawMapping mapping;
    const Module* module = nullptr;
  };

  void load_maps(const RawTraceOptions& options);
  [[nodiscard]] const Image* image_at(pt::Address address) const;

  [[nodiscard]] std::optional<pt::CodeRegion> region_at(pt::Address address) const override;
  [[nodiscard]] bool is_filtered_out(pt::Address address) const override;
  [[nodiscard]] pt::FunctionName function_at(pt::Address address) const override;

  MappedFile file_;
  std::deque<Module> modules_;
  std::vector<Image> images_;  ///< By address.
  std::vector<pt::AddressFilter> filters_;
  mutable symbols::Library library_;
  std::unique_ptr<BareTrace> schedule_;
  Ledger ledger_;
};

}  // namespace hodo::trace
