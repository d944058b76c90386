#include "trace/input/traced_code.hpp"

#include <algorithm>

#include "trace/input/function_names.hpp"

namespace hodo::trace {
namespace {

/// Where one function replaced another, the decoder could take the wrong one, so it gets neither.
const symbols::JitFunction* generated_function(const replay::ModuleSource& source, pt::Address address) {
  const RuntimeAddress at{address};
  return source.jit && !source.jit->depends_on_time(at) ? source.jit->function_at(at, std::nullopt) : nullptr;
}

}  // namespace

const Mapping* TracedCode::mapping_at(pt::Address address) const {
  return address >= shared_.kernel_start
             ? shared_.history.find_in_kernel(version_.kernel_space, RuntimeAddress{address})
             : shared_.history.find(version_.space, RuntimeAddress{address});
}

std::optional<pt::CodeRegion> TracedCode::region_at(pt::Address address) const {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) {
    if (address < shared_.kernel_start) return std::nullopt;
    return shared_.kernel.unmapped_region_at(address, version_.kernel_patches);
  }
  const replay::ModuleSource& source = shared_.names.source(*mapping);
  if (mapping->module->in_kernel()) return shared_.kernel.region_at(*mapping, source, address, version_.kernel_patches);

  pt::CodeRegion region;
  if (source.binary != nullptr) {
    const Bytes bytes = source.binary->bytes_at(mapping->offset);
    region = region_of(raw(mapping->start), bytes.first(std::min(bytes.size(), mapping->end - mapping->start)));
  } else if (const auto* function = generated_function(source, address)) {
    region = region_of(function->start, function->code);
  }
  return region.contains(address) ? std::optional{region} : std::nullopt;
}

bool TracedCode::is_filtered_out(pt::Address address) const {
  if (shared_.filters.empty()) return false;
  if (address >= shared_.kernel_start) return pt::is_filtered_out(shared_.filters, {}, address);
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr &&
         pt::is_filtered_out(shared_.filters, mapping->module->path, raw(mapping->offset_of(RuntimeAddress{address})));
}

pt::FunctionName TracedCode::function_at(pt::Address address) const {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) return {};
  const std::string& module = mapping->module->path;
  const replay::ModuleSource& source = shared_.names.source(*mapping);
  if (source.kernel == nullptr && !source.jit) {
    return function_in(source.binary, module, address, mapping->offset_of(RuntimeAddress{address}));
  }
  const symbols::Symbol* symbol =
      source.jit ? generated_function(source, address) : source.kernel->symbol_at(address + source.kernel_slide);
  if (symbol == nullptr) return {.module = module};
  return {symbol->name, module, symbol->start - source.kernel_slide, symbol->start};
}

}  // namespace hodo::trace
