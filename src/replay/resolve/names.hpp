#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/core/hash_map.hpp"
#include "base/core/lazy.hpp"
#include "replay/history/history.hpp"
#include "symbols/library.hpp"
#include "unwind/frame_table.hpp"

namespace hodo::replay {

/// Where a module's names and code come from. With a `problem` it has none.
struct ModuleSource {
  symbols::Problem problem = symbols::Problem::none;
  const symbols::Binary* binary = nullptr;  ///< For the kernel, its vmlinux if there is one.
  const symbols::KernelSymbols* kernel = nullptr;
  std::uint64_t kernel_slide = 0;
  std::shared_ptr<const symbols::JitSymbols> jit;
};

/// What all workers share: each module's symbols, loaded on first use, and the one Function for each name.
/// Thread-safe; workers come here once for each distinct address.
class Names {
 public:
  Names(const perfdata::Header& header, const History& history, symbols::Library& library,
        const symbols::SearchOptions& search);

  /// After the history has been extended.
  void admit_new_modules() { slots_.resize(history_.modules().all().size()); }

  [[nodiscard]] const ModuleSource& source(const Mapping& mapping);
  /// Null unless an address in it was resolved.
  [[nodiscard]] const ModuleSource* loaded_source(const Module& module) const;
  /// Null where the module has no binary.
  [[nodiscard]] const unwind::FrameTable* frame_table(const Module& module);

  /// `stored_name` is as a symbol table or debug data has it, and lives as long as they do.
  const Function& named(const Module& module, std::string_view stored_name, FrameKind kind);
  const Function& unresolved(const Module& module, FileOffset offset);
  /// The function that .eh_frame has at an address of a module's binary, named by its offset; or null.
  const symbols::Symbol* unnamed_function(const Module& module, ElfAddress address);
  const Function& marker(const Module& module, std::string_view name);

  [[nodiscard]] bool asks_debuginfod() const { return library_.asks_debuginfod(); }
  [[nodiscard]] const Function& function(FunctionId id) const;
  [[nodiscard]] symbols::Library& library() const { return library_; }

 private:
  struct Slot {
    Lazy<ModuleSource> source;
    Lazy<std::unique_ptr<unwind::FrameTable>> table;
  };

  [[nodiscard]] ModuleSource load(const Mapping& mapping);
  [[nodiscard]] ModuleSource load_kernel(const Mapping& mapping);
  const Function& add(const Module& module, std::string name, FrameKind kind);
  const Function& intern(const Module& module, std::string name, FrameKind kind);

  const perfdata::Header& header_;
  const History& history_;
  symbols::Library& library_;
  bool kernel_was_named_;
  std::deque<Slot> slots_;

  mutable std::mutex mutex_;
  std::deque<Function> functions_;
  HashMap<std::tuple<ModuleId, std::string_view, FrameKind>, const Function*> by_name_;
  HashMap<std::tuple<const char*, ModuleId, FrameKind>, const Function*> by_stored_name_;
  HashMap<std::pair<ModuleId, FileOffset>, const Function*> by_place_;
  std::unordered_map<const Function*, symbols::Symbol> unnamed_functions_;
};

}  // namespace hodo::replay
