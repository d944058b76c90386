#include "trace/summary/function_table.hpp"

namespace hodo::trace {

pt::FunctionNumbers::Function FunctionTable::add(pt::FunctionName function) {
  const std::size_t cold = function.name.find(".cold");
  function.name = function.name.substr(0, cold);
  if (!function.name.empty()) function.entry_offset = 0;

  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] = numbers_.try_emplace({function.module, function.name, function.entry_offset},
                                                    static_cast<std::uint32_t>(names_.size()));
  if (is_new) names_.push_back(function);
  size_.store(names_.size(), std::memory_order_relaxed);
  return {entry->second, function.entry, cold == std::string_view::npos};
}

pt::FunctionName FunctionTable::name_of(std::uint32_t number) const {
  const std::lock_guard lock{mutex_};
  return names_[number];
}

FunctionCache::Function FunctionCache::function_at(const pt::CodeSource& code, pt::Address address) {
  const pt::FunctionName name = code.function_at(address);
  // A function without a name is told only by an unwind table, whose entry may be where a named one starts.
  const bool is_named = !name.name.empty();
  KnownFunction& known = functions_[2 * slot_of(name.entry, function_bits - 1) + (is_named ? 1 : 0)];
  if (name.entry == 0) return table_->add(name);
  if (known.code != &code || known.function.start != name.entry) known = {&code, table_->add(name)};
  return known.function;
}

}  // namespace hodo::trace
