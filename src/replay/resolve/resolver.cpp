#include "replay/resolve/resolver.hpp"

namespace hodo::replay {
namespace {

/// A return address belongs to the call before it, which may be its function's last instruction. Signal trampolines
/// are returned to at their first, with nothing before them.
template <class Find>
auto find_for_role(std::uint64_t address, Resolver::Role role, Find find) {
  const auto* before = role == Resolver::Role::return_address ? find(address - 1) : nullptr;
  return before != nullptr ? before : find(address);
}

bool is_standard_library(const Module& module) { return module.is_runtime || module.name.starts_with("libm."); }

bool wants_inlined(const Columns& columns, const Module& module) {
  return columns.inlined && (columns.inlined_in_libc || !is_standard_library(module));
}

}  // namespace

Resolver::Resolver(const History& history, Names& names, const Columns& columns)
    : history_{history}, names_{names}, columns_{columns}, recent_(std::size_t{1} << first_recent_bits) {
  Location& unknown = new_location();
  unknown.set_function(names.unresolved(history.modules().unknown(), {}));
  unknown_ = &unknown;
}

Location& Resolver::new_location() {
  Location& location = locations_.emplace_back();
  location.index = static_cast<std::uint32_t>(locations_.size() - 1);
  return location;
}

const Location& Resolver::marker(std::string_view name, const Module* module) {
  const Location*& known = markers_[name];
  if (known != nullptr) return *known;
  Location& location = new_location();
  location.set_function(names_.marker(module != nullptr ? *module : history_.modules().unknown(), name));
  return *(known = &location);
}

const Mapping* Resolver::find_mapping(SpaceId space, bool kernel, RuntimeAddress address) {
  return kernel ? history_.find_in_kernel(space, address) : mappings_.find(space, address);
}

Resolver::Place Resolver::place_of(const Mapping& mapping, RuntimeAddress address, Role role) const {
  if (role == Role::first_frame && !columns_.inlined) role = Role::leaf;
  return {mapping.offset_of(address), raw(mapping.module->id) << 2 | raw(role)};
}

void Resolver::expect_unseen(SpaceId space, bool kernel, RuntimeAddress address, Role role) {
  const Mapping* mapping = find_mapping(space, kernel, address);
  if (mapping == nullptr) return;
  expected_.push_back({place_of(*mapping, address, role), {address, nullptr, context_of(space, kernel, role)}});
  locations_by_place_.prefetch(expected_.back().place);
}

void Resolver::fetch_expected() {
  for (auto& [place, recent] : expected_) {
    const auto found = locations_by_place_.find(place);
    if (found == locations_by_place_.end()) continue;
    recent.location = found->second;
    __builtin_prefetch(recent.location);
    recent_slot(recent.address, recent.context) = recent;
  }
  for (const auto& expected : expected_) {
    if (expected.recent.location != nullptr && columns_.offsets) __builtin_prefetch(expected.recent.location->function);
  }
  expected_.clear();
}

const Location& Resolver::look_up(SpaceId space, bool kernel, RuntimeAddress address, Role role, Timestamp time) {
  const Mapping* mapping = find_mapping(space, kernel, address);
  const bool generated = mapping != nullptr && mapping->module->kind == Module::Kind::anonymous;
  const Location& location = mapping == nullptr ? *unknown_
                             : generated        ? look_up_generated(*mapping, address, role, time)
                                                : look_up_stored(*mapping, address, role);
  if (++misses_ == std::size_t{1} << first_recent_bits) {
    recent_.assign(std::size_t{1} << recent_bits, {});
    recent_shift_ = 64 - recent_bits;
  }
  const std::uint32_t context = context_of(space, kernel, role);
  if (!generated || !location.depends_on_time) recent_slot(address, context) = {address, &location, context};
  return location;
}

const Location& Resolver::locate_passing(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address,
                                         Timestamp time, Location& room) {
  const View seen = view(thread, cpu_mode, Role::leaf);
  const Mapping* mapping = seen.is_mapped ? find_mapping(seen.space, seen.kernel, address) : nullptr;
  if (mapping == nullptr || mapping->module->kind == Module::Kind::anonymous) return locate(seen, address, time);
  room = {.index = Location::passing, .offset = mapping->offset_of(address)};
  describe(room, *mapping, Role::leaf);
  return room;
}

const Location& Resolver::look_up_stored(const Mapping& mapping, RuntimeAddress address, Role role) {
  const Location*& known = locations_by_place_[place_of(mapping, address, role)];
  if (known == nullptr) known = &locate_once(mapping, mapping.offset_of(address), role);
  return *known;
}

const Location& Resolver::locate_once(const Mapping& mapping, FileOffset offset, Role role) {
  if (const Location* shared = columns_.offsets ? nullptr : shared_location(mapping, offset, role)) return *shared;
  Location& location = new_location();
  location.offset = offset;
  location.is_return_address = role == Role::return_address;
  describe(location, mapping, role);
  return location;
}

Resolver::Found Resolver::find_symbol(const Module& module, const ModuleSource& source, FileOffset offset, Role role) {
  Found found;
  if (source.kernel != nullptr) {
    found.address = raw(offset) + source.kernel_slide;
    found.symbol = find_for_role(found.address, role, [&](std::uint64_t at) { return source.kernel->symbol_at(at); });
    if (source.binary != nullptr) found.in_binary = source.kernel->vmlinux_address(found.address);
  } else if (source.binary != nullptr && (found.in_binary = source.binary->address_of(offset))) {
    found.address = raw(*found.in_binary);
    found.symbol = find_for_role(found.address, role, [&](std::uint64_t at) {
      const symbols::Symbol* symbol = source.binary->symbol_at(ElfAddress{at});
      // A symbol with no size ends where another function is known to start.
      const auto* unnamed =
          symbol == nullptr || !symbols::Binary::has_size(*symbol) ? unnamed_function(module, ElfAddress{at}) : nullptr;
      found.has_name = unnamed == nullptr || (symbol != nullptr && symbol->start >= unnamed->start);
      return found.has_name ? symbol : unnamed;
    });
  }
  return found;
}

const symbols::Symbol* Resolver::unnamed_function(const Module& module, ElfAddress address) {
  constexpr std::uint64_t bytes_a_slot = 256;
  const std::size_t slots = recent_.size() / 2;
  recent_unnamed_.resize(slots);
  RecentUnnamed& recent = recent_unnamed_[raw(address) / bytes_a_slot & (slots - 1)];
  if (recent.module == &module && raw(address) - recent.bounds->start < recent.bounds->size) return recent.bounds;
  const symbols::Symbol* bounds = names_.unnamed_function(module, address);
  if (bounds != nullptr) recent = {&module, bounds};
  return bounds;
}

// A program has tens of sampled addresses for each function. Sharing keeps every later table small enough to cache.
const Location* Resolver::shared_location(const Mapping& mapping, FileOffset offset, Role role) {
  const Module& module = *mapping.module;
  const symbols::Symbol* symbol = nullptr;
  const symbols::Binary* binary = nullptr;
  if (has_symbols(module)) {
    const ModuleSource& source = names_.source(mapping);
    if (wants_inlined(columns_, module) && role != Role::leaf && source.binary != nullptr &&
        source.binary->has_debug_info())
      return nullptr;
    const Found found = find_symbol(module, source, offset, role);
    if (found.symbol == nullptr || !found.has_name) return nullptr;
    symbol = found.symbol;
    binary = source.kernel == nullptr ? source.binary : nullptr;
  }
  return &location_of(symbol, module, binary);
}

const Location& Resolver::location_of(const symbols::Symbol* symbol, const Module& module,
                                      const symbols::Binary* binary) {
  const Location*& known = locations_by_symbol_[{symbol, &module}];
  if (known != nullptr) return *known;
  Location& location = new_location();
  location.symbol = symbol;
  location.set_function(names_.named(module, symbol != nullptr ? symbol->name : module.name, FrameKind::function));
  note_folding(location, binary);
  return *(known = &location);
}

/// Segments share pages of the file, and .bss is in none, so addresses are reckoned from the file's lowest mapping.
const symbols::Symbol* Resolver::variable_at(SpaceId space, const Mapping& file, RuntimeAddress address) {
  constexpr int most_segments = 16;
  const Mapping* lowest = &file;
  for (int step = 0; step < most_segments; ++step) {
    const Mapping* below = history_.find(space, lowest->start - 1U);
    if (below == nullptr || below->module != file.module) break;
    lowest = below;
  }
  const symbols::Binary* binary = names_.source(file).binary;
  const auto base = binary != nullptr ? binary->address_of(lowest->offset) : std::nullopt;
  return base ? binary->symbol_at(*base + (address - lowest->start)) : nullptr;
}

const Location* Resolver::locate_data(const ThreadState& thread, RuntimeAddress address) {
  const Mapping* mapping = history_.find(thread.space, address);
  if (mapping == nullptr) {
    mapping = history_.find_in_kernel(thread.kernel_space, address);
    return mapping != nullptr ? &location_of(nullptr, *mapping->module) : nullptr;
  }
  // Most of a large .bss is anonymous memory, just after the file's last mapping.
  const auto is_of_file = [](const Mapping* one) {
    return one != nullptr && one->module->path.starts_with('/') && !one->module->path.starts_with("//");
  };
  const Mapping* file = is_of_file(mapping) ? mapping : history_.find(thread.space, mapping->start - 1U);
  const symbols::Symbol* symbol = is_of_file(file) ? variable_at(thread.space, *file, address) : nullptr;
  return &location_of(symbol, *(symbol != nullptr ? file : mapping)->module);
}

const Location& Resolver::look_up_generated(const Mapping& mapping, RuntimeAddress address, Role role, Timestamp time) {
  const auto* jit = names_.source(mapping).jit.get();
  const auto when = time == Timestamp{} ? std::nullopt : std::optional{time};
  const symbols::JitFunction* code = find_for_role(raw(address), role, [&](std::uint64_t at) {
    return jit != nullptr ? jit->function_at(RuntimeAddress{at}, when) : nullptr;
  });
  const Location*& known =
      generated_[{code != nullptr ? static_cast<const void*>(code) : mapping.module, address, role}];
  if (known != nullptr) return *known;
  Location& location = new_location();
  location.offset = FileOffset{raw(address)};
  location.is_return_address = role == Role::return_address;
  const RuntimeAddress instruction = address - (location.is_return_address ? 1U : 0U);
  location.depends_on_time = jit != nullptr && jit->depends_on_time(instruction);
  set_function(location, *mapping.module, code, raw(address));
  if (code != nullptr && columns_.lines) location.line = location.position = code->line_at(instruction);
  known = &location;
  return location;
}

void Resolver::describe(Location& location, const Mapping& mapping, Role role) {
  const Module& module = *mapping.module;
  if (!has_symbols(module)) {
    location.set_function(names_.named(module, module.name, FrameKind::function));
    location.offset_in_function = location.offset - mapping.offset;
    return;
  }
  const ModuleSource& source = names_.source(mapping);
  const auto [symbol, address, in_binary, has_name] = find_symbol(module, source, location.offset, role);
  if (has_name) {
    set_function(location, module, symbol, address);
    if (source.kernel == nullptr && role != Role::return_address) note_folding(location, source.binary);
  } else {
    location.symbol = symbol;
    location.offset_in_function = address - symbol->start;
    const Function*& function = functions_[symbol];
    if (function == nullptr) function = &names_.unresolved(module, location.offset - location.offset_in_function);
    location.set_function(*function);
  }
  if (in_binary) add_source(location, *source.binary, *in_binary - (location.is_return_address ? 1U : 0U), role);
}

void Resolver::set_function(Location& location, const Module& module, const symbols::Symbol* symbol,
                            std::uint64_t address) {
  location.symbol = symbol;
  if (symbol == nullptr) {
    location.set_function(names_.unresolved(module, location.offset));
    return;
  }
  const Function*& function = functions_[symbol];
  if (function == nullptr || function->module != &module) {
    function = &names_.named(module, symbol->name, FrameKind::function);
  }
  location.set_function(*function);
  location.offset_in_function = address - symbol->start;
}

void Resolver::note_folding(Location& location, const symbols::Binary* binary) {
  // The C library gives one function several unlike names on purpose.
  const Module& module = location.module();
  if (binary == nullptr || location.symbol == nullptr || is_standard_library(module) || module.name == "[vdso]") return;
  const auto [known, is_new] = folded_.try_emplace(location.symbol);
  if (is_new) known->second = binary->folded_with(*location.symbol);
  location.folded_with = known->second;
}

void Resolver::add_source(Location& location, const symbols::Binary& binary, ElfAddress address, Role role) {
  if (!wants_inlined(columns_, location.module()) || role == Role::leaf) {
    if (columns_.lines) location.line = location.position = binary.line_at(address);
    return;
  }
  binary.frames_at(address, source_frames_, columns_.lines);
  if (source_frames_.empty()) return;
  location.line = source_frames_.front().position;
  location.position = source_frames_.back().position;
  source_frames_.pop_back();
  if (source_frames_.empty()) return;
  auto& inlined = inlined_.emplace_back();
  inlined.reserve(source_frames_.size());
  for (const auto& frame : source_frames_) {
    const auto name = frame.function.empty() ? std::string_view{"[unknown]"} : frame.function;
    inlined.push_back({&names_.named(location.module(), name, FrameKind::inlined), frame.position});
  }
  location.inlined = inlined;
}

Bytes Resolver::code_before(const ThreadState& thread, RuntimeAddress address, std::size_t size) {
  const Mapping* mapping = find_mapping(thread.space, false, address - size);
  const symbols::Binary* binary =
      mapping != nullptr && mapping->module->kind == Module::Kind::file ? names_.source(*mapping).binary : nullptr;
  return binary != nullptr ? slice(binary->bytes_at(mapping->offset_of(address - size)), 0, size) : Bytes{};
}

const unwind::Rule& Resolver::rule(const Location& location) {
  if (location.rule != nullptr) return *location.rule;
  unwind::Rule& rule = rules_.emplace_back();
  if (location.module_kind == Module::Kind::anonymous && location.symbol != nullptr) {
    const Bytes eh_frame = static_cast<const symbols::JitFunction*>(location.symbol)->eh_frame;
    rule =
        unwind::rule_in_only_function(eh_frame, location.offset_in_function - (location.is_return_address ? 1U : 0U));
  } else if (const auto* table = names_.frame_table(location.module())) {
    const auto address = names_.loaded_source(location.module())->binary->address_of(location.offset);
    if (address) rule = table->rule_at(*address - (location.is_return_address ? 1U : 0U));
  }
  location.rule = &rule;
  return rule;
}

}  // namespace hodo::replay
