#include "trace/summary/function_table.hpp"

namespace hodo::trace {

Landing FunctionTable::landing_at(const pt::CodeSource& code, pt::Address address) {
  pt::FunctionName function = code.function_at(address);
  const std::size_t cold = function.name.find(".cold");
  const bool at_entry = function.entry == address && cold == std::string_view::npos;
  function.name = function.name.substr(0, cold);
  if (!function.name.empty()) function.entry_offset = 0;

  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] = ids_.try_emplace({function.module, function.name, function.entry_offset},
                                                static_cast<std::uint32_t>(names_.size()));
  if (is_new) names_.push_back(function);
  return {entry->second, at_entry};
}

}  // namespace hodo::trace
