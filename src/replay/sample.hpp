#pragma once

#include <span>
#include <string>

#include "base/core/text_buffer.hpp"
#include "perfdata/sample_fields.hpp"
#include "symbols/symbol.hpp"

// What replay makes of a recording. Modules, functions and thread names are shared by all workers and live as long as
// the Session; their ids are dense, but their order varies from run to run.

namespace hodo::unwind {
struct Rule;
}

namespace hodo::replay {

struct SampleBlock;
struct TraceDetail;
class TraceReader;

using perfdata::Event;
using perfdata::EventId;
using perfdata::Moment;

enum class ModuleId : std::uint32_t {};
enum class FunctionId : std::uint32_t {};
enum class CommId : std::uint32_t {};
/// One state of one process's mappings. It never changes; a new mapping makes a new one.
enum class SpaceId : std::uint32_t {};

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

  [[nodiscard]] bool in_kernel() const { return kind >= Kind::kernel; }
};

/// All the code of one name in one module.
struct Function {
  enum class Kind : std::uint8_t {
    symbol,
    inlined,
    unresolved,  ///< Named "libfoo.so+0x1234", or "[unknown]" where nothing is mapped.
    marker,      ///< No code: the root of stacks that end early.
  };

  FunctionId id{};
  Kind kind = Kind::symbol;
  bool starts_thread = false;  ///< A stack that reaches it is whole.
  const Module* module = nullptr;
  std::string name;  ///< Demangled, in full.
};

struct InlinedFrame {
  const Function* function = nullptr;
  symbols::SourceLine position;
};

/// A place in a module. Each worker has its own, which live as long as the Session.
struct Location {
  const Function* function = nullptr;  ///< Never an inlined one.
  std::uint32_t index = 0;             ///< Dense within the worker, for its caches.
  // Copied from the function and its module, which are in other cache lines.
  Function::Kind kind = Function::Kind::symbol;
  Module::Kind module_kind = Module::Kind::unknown;
  bool starts_thread = false;
  bool is_return_address : 1 = false;  ///< Then the function and lines are those of the call before it.
  bool depends_on_time : 1 = false;    ///< Generated code that was replaced.
  FileOffset offset{};                 ///< The address itself in the kernel and in anonymous memory.
  std::uint64_t offset_in_function = 0;
  const symbols::Symbol* symbol = nullptr;
  /// The functions inlined here, innermost first. Filled for stack frames, if the options ask.
  std::span<const InlinedFrame> inlined;
  /// The position in `function` itself. Filled if the options ask for lines.
  symbols::SourceLine position;
  /// The innermost position. Filled if the options ask for lines.
  symbols::SourceLine line;
  mutable const unwind::Rule* rule = nullptr;

  [[nodiscard]] const Module& module() const { return *function->module; }
  [[nodiscard]] bool in_kernel() const { return module_kind >= Module::Kind::kernel; }
  [[nodiscard]] bool resolved() const { return kind == Function::Kind::symbol; }
  void set_function(const Function& named) {
    function = &named;
    kind = named.kind;
    module_kind = named.module->kind;
    starts_thread = named.starts_thread;
  }
};

struct Frame {
  RuntimeAddress address{};
  const Location* location = nullptr;
};

struct Branch {
  Frame from;
  Frame to;
  perf_branch_entry entry{};
};

/// A thread's name.
struct Comm {
  CommId id{};
  std::string name;
};

/// One counter's part of a sample with PERF_SAMPLE_READ.
struct CounterChange {
  const Event* event = nullptr;
  std::uint64_t value = 0;
  std::uint64_t change = 0;  ///< Since that counter's previous sample.
};

/// Valid during the call that it is passed to. A record with counter values gives one sample for each counter that
/// changed, with the change as its period.
struct Sample {
  const Event* event = nullptr;  ///< `event->id` indexes `Session::events()`.
  Timestamp time{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  SpaceId space{};
  std::uint64_t period = 0;
  /// Above 1 only with Detail::summed; `period` is then a sum, and `squared_periods` is set too.
  std::uint64_t count = 1;
  double squared_periods = 0;
  const Comm* comm = nullptr;       ///< Before a thread's first name is known, that name.
  const Comm* comm_then = nullptr;  ///< Before a thread's first name is known, ":TID".
  Frame leaf;
  /// Innermost first, the leaf included; empty if none was recorded. One that ends early ends in a marker.
  std::span<const Frame> stack;
  std::span<const Branch> branches;  ///< Newest first; filled if the options ask.
  std::span<const CounterChange> counters;
  const perfdata::SampleFields* fields = nullptr;  ///< Everything else that was recorded.
  const TraceDetail* trace = nullptr;              ///< Set if it was made from a processor trace.
};

/// Each worker has its own sink, so a sink needs no lock.
class SampleSink {
 public:
  virtual ~SampleSink() = default;
  virtual void add(const Sample& sample) = 0;
};

class SamplePrinter {
 public:
  virtual ~SamplePrinter() = default;
  virtual void print(const Sample& sample, TextBuffer& out) = 0;
  /// With a processor trace, all samples come this way, the recorded ones too.
  virtual void print_block(const SampleBlock& block, TraceReader& reader, TextBuffer& out) = 0;
};

}  // namespace hodo::replay
