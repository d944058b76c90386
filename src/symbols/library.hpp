#pragma once

#include <memory>
#include <string>

#include "base/core/error.hpp"
#include "base/ledger.hpp"
#include "symbols/binary.hpp"
#include "symbols/jit/jit_symbols.hpp"
#include "symbols/kernel/kernel_symbols.hpp"
#include "symbols/locate/archive.hpp"
#include "symbols/locate/file_cache.hpp"
#include "symbols/locate/requests.hpp"
#include "symbols/locate/search_options.hpp"

namespace hodo::symbols {

template <class Table>
struct Found {
  const Table* table = nullptr;  ///< Null exactly if there is a problem. It lives as long as the Library.
  Problem problem = Problem::none;
};

/// Finds binaries and parses each once, for all processes. Every call is thread-safe, and different files are read in
/// parallel. It opens only regular files, and never gives names from a file that it knows to be the wrong one.
class Library {
 public:
  /// Throws if a file or folder that the options name is absent.
  explicit Library(SearchOptions options = {});
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] Found<Binary> open(const BinaryRequest& request);
  /// The kernel takes tens of milliseconds to print its symbols, so call this early and from a thread of its own.
  [[nodiscard]] Found<KernelSymbols> kernel(const KernelRequest& request);
  /// Null if the process left no perf map or jitdump file. `jitdump_path` is that of its mapping named jit-N.dump, if
  /// it has one. Files that have grown since the last call are read again.
  [[nodiscard]] std::shared_ptr<const JitSymbols> jit(Pid pid, const std::string& jitdump_path = {});
  /// A copy of the kernel's memory: the file at `path`, or without one the archive's or the recorder's.
  [[nodiscard]] std::optional<Contents> kernel_memory(const std::string& path);
  /// A source file that debug data names.
  [[nodiscard]] std::optional<Contents> source(const std::string& path);

  /// Adds what went wrong with debug data, kallsyms and JIT files. Problems that `open` and `kernel` returned are the
  /// caller's to report, for it knows their weight.
  void add_warnings(Ledger& ledger) const;

  /// How many it has looked for, which its memory follows.
  [[nodiscard]] std::size_t binary_count() const;
  /// Every file found so far, and all their debug files, by their keys in an archive.
  [[nodiscard]] ArchivedFiles files_to_archive();
  /// Copies those that the cache lacks. No other call may be running. A failure is a warning.
  void keep_files(FileCache& cache, Ledger& ledger);
  [[nodiscard]] bool asks_debuginfod() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Adds `names-not-kept`, once.
void warn_not_kept(std::string_view path, const Error& error, Ledger& ledger);

/// Whether a mapping of this name announces a jitdump file.
[[nodiscard]] bool is_jitdump_path(std::string_view path);

}  // namespace hodo::symbols
