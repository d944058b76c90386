#include "replay/resolve/function_code.hpp"

namespace hodo::replay {

FunctionCode::FunctionCode(const Names& names, const Module& module, const symbols::Symbol& symbol)
    : start_{symbol.start} {
  if (module.kind == Module::Kind::anonymous) {
    generated_ = static_cast<const symbols::JitFunction*>(&symbol);
    bytes_ = generated_->code;
    return;
  }
  const ModuleSource* source = names.loaded_source(module);
  if (source == nullptr || source->binary == nullptr) return;
  binary_ = source->binary;
  if (source->kernel != nullptr) start_ = raw(source->kernel->vmlinux_address(symbol.start));
  if (const auto offset = binary_->offset_of(ElfAddress{start_})) {
    const auto rest = binary_->bytes_at(*offset);
    bytes_ = rest.first(std::min(rest.size(), symbol.size));
  }
}

symbols::SourceLine FunctionCode::line_at(std::uint64_t offset) const {
  if (generated_ != nullptr) return generated_->line_at(RuntimeAddress{start_ + offset});
  return binary_ != nullptr ? binary_->line_at(ElfAddress{start_ + offset}) : symbols::SourceLine{};
}

symbols::SourceLine FunctionCode::call_site_at(std::uint64_t offset) const {
  std::vector<symbols::SourceFrame> frames;
  if (binary_ != nullptr) binary_->frames_at(ElfAddress{start_ + offset}, frames);
  return frames.size() > 1 ? frames.back().position : symbols::SourceLine{};
}

}  // namespace hodo::replay
