#include "symbols/library.hpp"

#include <fmt/format.h>

#include <map>

#include "base/core/lazy.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"
#include "symbols/kernel/locate_kernel.hpp"
#include "symbols/locate/debug_finder.hpp"
#include "symbols/locate/identity.hpp"
#include "symbols/locate/locate_binary.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::symbols {
namespace {

constexpr auto vmlinux_key = "vmlinux";

struct OpenedBinary {
  std::unique_ptr<Binary> binary;
  Problem problem = Problem::none;
  bool is_doubtful = false;
};

struct OpenedKernel {
  std::unique_ptr<Binary> vmlinux;
  std::unique_ptr<KernelSymbols> symbols;
  Problem problem = Problem::none;
};

struct OpenedJit {
  std::shared_ptr<const JitSymbols> symbols;
  std::size_t file_bytes = 0;
};

OpenedBinary open_binary(FileStore& store, const BinaryRequest& request, const std::string& key) {
  BinaryLocation location;
  const auto search = [&] {
    location = locate_binary(store, request);
    return location.file;
  };
  auto file = request.build_id.empty() && request.content == unknown_content
                  ? store.find_unconfirmed("binary " + key, search)
                  : store.find("binary " + key, search);
  if (!file) return {nullptr, location.problem};
  const std::uint64_t start = start_of_elf(file->bytes, request.mapped_at).value_or(0);
  auto binary = Binary::parse(std::move(*file), std::make_shared<DebugFinder>(store, key, location.root, request.path),
                              FileOffset{start});
  if (!binary) return {nullptr, Problem::not_elf};
  if (!request.build_id.empty() && binary->build_id() != request.build_id) return {nullptr, Problem::mismatch};
  return {std::move(binary), Problem::none, location.is_doubtful};
}

}  // namespace

struct Library::State {
  explicit State(SearchOptions options) : store{std::move(options)} {
    if (!store.options().kallsyms.empty()) given_kallsyms = read_given_kallsyms(store.options().kallsyms);
    if (!store.options().vmlinux.empty()) given_vmlinux = read_given_vmlinux(store.options().vmlinux);
  }

  /// Entries never move or go, so each can be filled outside the lock.
  template <class Value>
  const Lazy<Value>& slot(std::map<std::string, Lazy<Value>>& slots, const std::string& key) {
    const std::lock_guard lock{mutex};
    return slots[key];
  }

  std::unique_ptr<Binary> open_vmlinux(const BuildId& id, const std::string& release);
  OpenedKernel open_kernel(const KernelRequest& request);
  [[nodiscard]] std::vector<const Binary*> opened_binaries() const;

  FileStore store;
  std::optional<Contents> given_kallsyms;
  std::optional<Contents> given_vmlinux;
  mutable std::mutex mutex;
  std::map<std::string, Lazy<OpenedBinary>> binaries;
  std::map<std::string, Lazy<OpenedKernel>> kernels;
  std::map<Pid, OpenedJit> jits;
  Ledger warnings;
};

std::unique_ptr<Binary> Library::State::open_vmlinux(const BuildId& id, const std::string& release) {
  auto file = if_elf(given_vmlinux, [&](const ElfFile& given) { return id.empty() || given.build_id() == id; });
  if (file) {
    store.put(vmlinux_key, *file);
  } else {
    file = store.find(vmlinux_key, [&] { return find_vmlinux(store, id, release); });
    const std::lock_guard lock{mutex};
    if (given_vmlinux) {
      warnings.add({"vmlinux-mismatch",
                    "'{subject}' is not the recorded kernel, and is ignored",
                    fmt::format("give --vmlinux the image with build id {}", id.hex()),
                    {.subject = given_vmlinux->origin}});
    }
  }
  return file ? Binary::parse(*file, std::make_shared<DebugFinder>(store, vmlinux_key, "", file->origin)) : nullptr;
}

OpenedKernel Library::State::open_kernel(const KernelRequest& request) {
  // Where the recording does not say which kernel ran, the one that the user names is likelier than ours.
  const bool is_named = given_vmlinux && request.build_id.empty() && request.release.empty();
  const bool is_running = !is_named && is_running_kernel(request);
  const auto id = request.build_id.empty() && is_running ? running_kernel_build_id() : request.build_id;
  auto vmlinux = open_vmlinux(id, request.release.empty() ? running_kernel_release() : request.release);

  const std::string key = "kallsyms";
  if (given_kallsyms) store.put(key, *given_kallsyms);
  const auto search = [&] {
    const auto& asked = store.options().running_kallsyms;
    auto text = !is_running ? std::nullopt : asked.valid() ? asked.get() : running_kallsyms();
    return text || id.empty() ? text : first_file({store.cache_entry(id) + "/kallsyms", store.cache_entry(id)});
  };
  const auto kallsyms = given_kallsyms             ? given_kallsyms
                        : !request.excerpt.empty() ? Contents::of_text(request.excerpt, "the recording")
                                                   : store.find_of_run(key, search);
  auto symbols = std::make_unique<KernelSymbols>(kallsyms.value_or(Contents{}), vmlinux.get());
  if (symbols->empty() && store.debuginfod() != nullptr) {
    const auto download = store.find(vmlinux_key, [&] { return store.debuginfod()->debug_file(id); });
    vmlinux = download ? Binary::parse(*download) : nullptr;
    symbols = std::make_unique<KernelSymbols>(Contents{}, vmlinux.get());
  }
  if (symbols->empty()) return {nullptr, nullptr, is_running ? Problem::hidden : Problem::missing};
  return {std::move(vmlinux), std::move(symbols)};
}

std::vector<const Binary*> Library::State::opened_binaries() const {
  const std::lock_guard lock{mutex};
  std::vector<const Binary*> result;
  for (const auto& [key, slot] : binaries) {
    if (slot.peek() != nullptr && slot.peek()->binary) result.push_back(slot.peek()->binary.get());
  }
  for (const auto& [key, slot] : kernels) {
    if (slot.peek() != nullptr && slot.peek()->vmlinux) result.push_back(slot.peek()->vmlinux.get());
  }
  return result;
}

Library::Library(SearchOptions options) : state_{std::make_unique<State>(std::move(options))} {}

Library::~Library() = default;

std::size_t Library::binary_count() const {
  const std::lock_guard lock{state_->mutex};
  return state_->binaries.size() + state_->jits.size();
}

Found<Binary> Library::open(const BinaryRequest& request) {
  const auto key = key_of(request);
  const auto open_as = [&](const std::string& slot, const BinaryRequest& wanted) -> const OpenedBinary& {
    return state_->slot(state_->binaries, slot).get([&] { return open_binary(state_->store, wanted, key); });
  };
  BinaryRequest whole_file = request;
  whole_file.mapped_at = {};
  const OpenedBinary& whole = open_as(key, whole_file);
  const bool may_be_inside = whole.problem == Problem::not_elf && raw(request.mapped_at) != 0;
  const OpenedBinary& opened =
      may_be_inside ? open_as(fmt::format("{}@{}", key, raw(request.mapped_at)), request) : whole;
  return {opened.binary.get(), opened.problem};
}

Found<KernelSymbols> Library::kernel(const KernelRequest& request) {
  const auto key = fmt::format("{} {} {}", request.build_id.hex(), request.release, request.excerpt);
  const auto& opened = state_->slot(state_->kernels, key).get([&] { return state_->open_kernel(request); });
  return {opened.symbols.get(), opened.problem};
}

std::shared_ptr<const JitSymbols> Library::jit(Pid pid, const std::string& jitdump_path) {
  auto& store = state_->store;
  const auto find = [&](std::string_view role, const std::string& path, const std::string& path_in_container) {
    const auto search = [&] {
      if (!store.takes_unconfirmed()) return std::optional<Contents>{};
      std::vector paths{store.options().symfs + path, path, root_of_process(pid) + path_in_container};
      if (const auto& folder = store.options().jit_folder; !folder.empty()) {
        paths.insert(paths.begin(), fmt::format("{}/{}", folder, base_name(path)));
      }
      return first_file(paths);
    };
    return store.find_of_run(fmt::format("{} {}", role, raw(pid)), search).value_or(Contents{});
  };
  const auto perf_map_path = [](Pid number) { return fmt::format("/tmp/perf-{}.map", raw(number)); };
  const auto dump_path = jitdump_path.empty() ? fmt::format("/tmp/jit-{}.dump", raw(pid)) : jitdump_path;
  auto jitdump = find("jitdump", dump_path, dump_path);
  auto perf_map = find("perf-map", perf_map_path(pid), perf_map_path(innermost_pid(pid)));
  const auto file_bytes = jitdump.bytes.size() + perf_map.bytes.size();

  const std::lock_guard lock{state_->mutex};
  auto& opened = state_->jits[pid];
  if (file_bytes > opened.file_bytes)
    opened = {std::make_shared<JitSymbols>(std::move(jitdump), std::move(perf_map)), file_bytes};
  return opened.symbols;
}

std::optional<Contents> Library::kernel_memory(const std::string& path) {
  const std::string key = "kcore";
  if (path.empty()) return state_->store.find(key, [] { return std::nullopt; });
  auto file = Contents::of_file(path);
  if (file) state_->store.put(key, *file);
  return file;
}

std::optional<Contents> Library::source(const std::string& path) {
  auto& store = state_->store;
  const auto& symfs = store.options().symfs;
  return store.find("source " + path,
                    [&] { return symfs.empty() ? Contents::of_file(path) : first_file({symfs + "/" + path, path}); });
}

void Library::add_warnings(Ledger& ledger) const {
  for (const auto* binary : state_->opened_binaries()) binary->add_warnings(ledger);
  const std::lock_guard lock{state_->mutex};
  ledger.merge(state_->warnings);
  for (const auto& [key, slot] : state_->binaries) {
    if (slot.peek() == nullptr || !slot.peek()->is_doubtful) continue;
    ledger.add(
        {"binary-unconfirmed",
         "the recording has no build id for '{subject}' and gives it another inode, so its names may be another file's",
         "point --symfs at the recorded files ('--symfs /' if these are the ones), or record with hodo",
         {.subject = slot.peek()->binary->origin()}});
  }
  for (const auto& [key, slot] : state_->kernels) {
    if (slot.peek() != nullptr && slot.peek()->symbols) slot.peek()->symbols->add_warnings(ledger);
  }
  for (const auto& [pid, opened] : state_->jits) {
    if (opened.symbols) opened.symbols->add_warnings(ledger);
  }
}

ArchivedFiles Library::files_to_archive() {
  for (const auto* binary : state_->opened_binaries()) binary->find_all_files();
  return state_->store.found();
}

void Library::keep_files(FileCache& cache, Ledger& ledger) {
  const FileStore& store = state_->store;
  // A distribution's binaries have no split DWARF, and looking for it is slow.
  for (const auto& [key, slot] : state_->binaries) {
    const bool is_system_file = key.find(" /usr/") != std::string::npos || key.find(" /lib") != std::string::npos;
    if (!is_system_file && slot.peek() != nullptr && slot.peek()->binary) slot.peek()->binary->find_all_files();
  }
  for (const auto& [key, file] : store.found()) {
    const std::string name = store.cache_key(key);
    try {
      if (!name.empty() && !cache.has(name)) cache.keep(name, file);
    } catch (const Error& error) {
      warn_not_kept(file.origin, error, ledger);
    }
  }
}

bool Library::asks_debuginfod() const { return state_->store.debuginfod() != nullptr; }

void warn_not_kept(std::string_view path, const Error& error, Ledger& ledger) {
  if (ledger.has("names-not-kept")) return;
  ledger.add({"names-not-kept",
              "no copy of '{subject}' was kept, so its names go if it changes: {detail}",
              "set HODO_CACHE_DIR to a folder of your own with room, raise HODO_CACHE_MIB, or run 'hodo archive' now",
              {.subject = std::string{path}, .detail = error.what()}});
}

bool is_jitdump_path(std::string_view path) { return path.ends_with(".dump") && base_name(path).starts_with("jit-"); }

}  // namespace hodo::symbols
