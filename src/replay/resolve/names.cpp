#include "replay/resolve/names.hpp"

#include <algorithm>

#include "symbols/names.hpp"

namespace hodo::replay {
namespace {

bool is_thread_start(std::string_view name) {
  constexpr std::string_view starts[] = {"main",
                                         "_start",
                                         "start_thread",
                                         "clone",
                                         "clone3",
                                         "__clone",
                                         "__clone3",
                                         "__GI___clone",
                                         "__GI___clone3",
                                         "__libc_start_call_main",
                                         "execute_native_thread_routine",
                                         "gomp_thread_start",
                                         "runtime.goexit",
                                         "runtime.goexit.abi0",
                                         "runtime.mstart",
                                         "runtime.mstart.abi0",
                                         "_dl_start",
                                         "_dl_start_user",
                                         "__start_context",
                                         "thread_start"};
  return std::find(std::begin(starts), std::end(starts), name) != std::end(starts) ||
         name.starts_with("__libc_start_main");
}

/// A recording that does not say which kernel it is of, as when it is cut short, may be of any.
bool ends_as_mapped(const symbols::KernelSymbols& table, const Mapping& kernel) {
  return std::ranges::any_of(std::array{"_etext", "_edata"}, [&](const char* name) {
    const auto* end = table.symbol_named(name);
    return end != nullptr && end->start == raw(kernel.end);
  });
}

std::string kernel_excerpt_in(const perfdata::Header& header) {
  std::string lines;
  for (const auto& [key, value] : header.metadata) {
    if (key == perfdata::kernel_symbols_key) (lines += value) += '\n';
  }
  std::ranges::replace(lines, '\t', '\n');
  return lines;
}

}  // namespace

Names::Names(const perfdata::Header& header, const History& history, symbols::Library& library,
             const symbols::SearchOptions& search)
    : header_{header},
      history_{history},
      library_{library},
      kernel_was_named_{!search.kallsyms.empty() || !search.vmlinux.empty()},
      slots_(history.modules().all().size()) {}

const ModuleSource& Names::source(const Mapping& mapping) {
  return slots_[raw(mapping.module->id)].source.get([&] { return load(mapping); });
}

const ModuleSource* Names::loaded_source(const Module& module) const { return slots_[raw(module.id)].source.peek(); }

ModuleSource Names::load(const Mapping& mapping) {
  const Module& module = *mapping.module;
  switch (module.kind) {
    case Module::Kind::file: {
      const auto found = library_.open(
          {module.path, module.build_id, module.pid, module.device, module.inode, module.content, module.mapped_at});
      // A 32-bit process has a vDSO of its own, under the same name.
      const bool is_low_vdso = module.path == "[vdso]" && raw(mapping.end) - 1 <= UINT32_MAX;
      if (is_low_vdso && found.table != nullptr && found.table->is_64_bit()) return {symbols::Problem::missing};
      return {found.problem, found.table};
    }
    case Module::Kind::anonymous: {
      auto jit = library_.jit(module.pid, history_.jitdump_of(module.pid));
      return {.problem = jit ? symbols::Problem::none : symbols::Problem::missing, .jit = std::move(jit)};
    }
    case Module::Kind::kernel:
    case Module::Kind::kernel_module: return load_kernel(mapping);
    default: return {};
  }
}

ModuleSource Names::load_kernel(const Mapping& mapping) {
  const Mapping* kernel = history_.kernel_mapping();
  const BuildId build_id = kernel != nullptr ? kernel->module->build_id : BuildId{};
  const auto found = library_.kernel({build_id, header_.os_release, kernel_excerpt_in(header_)});
  if (found.table == nullptr) return {found.problem};
  const auto& reference = history_.kernel_reference();
  const std::uint64_t kernel_slide = found.table->slide(reference.symbol, reference.address);
  const bool identified = !build_id.empty() || !header_.os_release.empty() || kernel_was_named_;
  if (!identified && (kernel == nullptr || kernel_slide != 0 || !ends_as_mapped(*found.table, *kernel))) {
    return {symbols::Problem::missing};
  }
  if (mapping.module->kind == Module::Kind::kernel) return {{}, found.table->vmlinux(), found.table, kernel_slide};
  const auto slide = found.table->module_slide(mapping.module->path, mapping.start, mapping.end - mapping.start);
  return slide ? ModuleSource{{}, nullptr, found.table, *slide} : ModuleSource{symbols::Problem::missing};
}

const unwind::FrameTable* Names::frame_table(const Module& module) {
  const ModuleSource* source = loaded_source(module);
  if (source == nullptr || source->binary == nullptr || module.in_kernel()) return nullptr;
  const auto make = [binary = source->binary] {
    const auto frames = binary->eh_frame();
    const auto index = binary->eh_frame_hdr();
    return std::make_unique<unwind::FrameTable>(unwind::FrameSections{
        frames.bytes, frames.address, index.bytes, index.address, [binary] { return binary->debug_frame(); }});
  };
  return slots_[raw(module.id)].table.get(make).get();
}

const Function& Names::named(const Module& module, std::string_view stored_name, FrameKind kind) {
  const std::tuple key{stored_name.data(), module.id, kind};
  {
    const std::lock_guard lock{mutex_};
    if (const auto found = by_stored_name_.find(key); found != by_stored_name_.end()) return *found->second;
  }
  auto name = symbols::demangle(stored_name);
  const std::lock_guard lock{mutex_};
  const Function& function = intern(module, std::move(name), kind);
  by_stored_name_.emplace(key, &function);
  return function;
}

const Function& Names::unresolved(const Module& module, FileOffset offset) {
  const std::lock_guard lock{mutex_};
  const Function*& known = by_place_[{module.id, offset}];
  if (known != nullptr) return *known;
  const bool is_mapped = module.kind != Module::Kind::unknown;
  known =
      &add(module, is_mapped ? symbols::name_by_offset(module.name, raw(offset)) : module.name, FrameKind::unresolved);
  return *known;
}

const symbols::Symbol* Names::unnamed_function(const Module& module, ElfAddress address) {
  const unwind::FrameTable* table = frame_table(module);
  const symbols::Binary* binary = table != nullptr ? loaded_source(module)->binary : nullptr;
  const auto bounds = binary != nullptr && binary->is_64_bit() ? table->find_in_eh_frame(address) : std::nullopt;
  const auto offset = bounds ? binary->offset_of(bounds->start) : std::nullopt;
  if (!offset) return nullptr;
  const Function& function = unresolved(module, *offset);
  const std::lock_guard lock{mutex_};
  return &unnamed_functions_.try_emplace(&function, symbols::Symbol{raw(bounds->start), bounds->size, function.name})
              .first->second;
}

const Function& Names::marker(const Module& module, std::string_view name) {
  const std::lock_guard lock{mutex_};
  return intern(module, std::string{name}, FrameKind::marker);
}

const Function& Names::intern(const Module& module, std::string name, FrameKind kind) {
  if (const auto found = by_name_.find({module.id, name, kind}); found != by_name_.end()) return *found->second;
  const Function& function = add(module, std::move(name), kind);
  by_name_[{module.id, function.name, kind}] = &function;
  return function;
}

const Function& Names::add(const Module& module, std::string name, FrameKind kind) {
  const bool starts_thread = kind == FrameKind::function && is_thread_start(name);
  return functions_.emplace_back(
      Function{id_at<FunctionId>(functions_.size()), kind, starts_thread, &module, std::move(name)});
}

const Function& Names::function(FunctionId id) const {
  const std::lock_guard lock{mutex_};
  return functions_[raw(id)];
}

}  // namespace hodo::replay
