#pragma once

#include <span>
#include <string>

#include "base/core/build_id.hpp"
#include "base/core/ids.hpp"
#include "symbols/symbol.hpp"

// The code that samples point to while they are read. Modules and functions are shared by all workers and live as long
// as their Session. Their ids are dense but vary from run to run, so results use those of a Catalog instead.

namespace hodo::unwind {
struct Rule;
}

namespace hodo::store {

enum class ModuleId : std::uint32_t {};
enum class FunctionId : std::uint32_t {};

/// A file or other source of code.
struct Module {
  enum class Kind : std::uint8_t { unknown, file, anonymous, kernel, kernel_module, kernel_program };

  ModuleId id{};
  Kind kind = Kind::unknown;
  std::string path;  ///< As `perf script` prints it.
  std::string name;  ///< As `perf report` does: "libc.so.6", "[kernel.kallsyms]", "[ext4]", "[unknown]".
  BuildId build_id;
  Pid pid = no_pid;  ///< A process that mapped it.
  std::uint64_t inode = 0;
  std::uint64_t device = 0;
  ContentId content = unknown_content;
  FileOffset mapped_at{};
  bool is_python = false;
  bool is_runtime = false;  ///< The C or C++ library, OpenMP's, or the loader: what starts threads and makes them wait.

  [[nodiscard]] bool in_kernel() const { return kind >= Kind::kernel; }
};

enum class FrameKind : std::uint8_t {
  function,
  inlined,     ///< A function inlined into the frame above it.
  unresolved,  ///< Named "libfoo.so+0x1234", or "[unknown]" where nothing is mapped.
  marker,      ///< No code: the root of a truncated stack, for example.
};

/// All the code of one name in one module.
struct Function {
  FunctionId id{};
  FrameKind kind = FrameKind::function;
  bool starts_thread = false;  ///< A stack that reaches it is whole.
  const Module* module = nullptr;
  std::string name;  ///< Demangled, in full.
};

struct InlinedCall {
  const Function* function = nullptr;
  symbols::SourceLine position;
};

/// What is known of a place in a module. Each worker has its own, which live until the Session's next scan.
struct Location {
  /// The index of one that is soon overwritten, and so must not be cached.
  static constexpr std::uint32_t passing = UINT32_MAX;

  const Function* function = nullptr;  ///< Never an inlined one.
  std::uint32_t index = 0;             ///< Dense within the worker, for its caches.
  // Copied from the function and its module, which are in other cache lines.
  FrameKind kind = FrameKind::function;
  Module::Kind module_kind = Module::Kind::unknown;
  bool starts_thread = false;
  bool is_return_address : 1 = false;  ///< Then the function and lines are those of the call before it.
  bool depends_on_time : 1 = false;    ///< Generated code that was replaced.
  FileOffset offset{};                 ///< The address itself in the kernel and in anonymous memory.
  std::uint64_t offset_in_function = 0;
  const symbols::Symbol* symbol = nullptr;
  const symbols::Symbol* folded_with = nullptr;  ///< Another function that has this very code.
  /// The functions inlined here, innermost first. Filled in stacks, if the query asks.
  std::span<const InlinedCall> inlined;
  /// The position in `function` itself. Filled if the query asks for lines.
  symbols::SourceLine position;
  /// The innermost position. Filled if the query asks for lines.
  symbols::SourceLine line;
  mutable const unwind::Rule* rule = nullptr;

  [[nodiscard]] const Module& module() const { return *function->module; }
  [[nodiscard]] bool in_kernel() const { return module_kind >= Module::Kind::kernel; }
  [[nodiscard]] bool resolved() const { return kind == FrameKind::function; }
  void set_function(const Function& named) {
    function = &named;
    kind = named.kind;
    module_kind = named.module->kind;
    starts_thread = named.starts_thread;
  }
};

struct ResolvedAddress {
  RuntimeAddress address{};
  const Location* location = nullptr;
};

}  // namespace hodo::store
