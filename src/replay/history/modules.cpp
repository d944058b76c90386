#include "replay/history/modules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/mix.hpp"
#include "base/text/text.hpp"
#include "store/books.hpp"

namespace hodo::replay {
namespace {

/// "snd-hda.ko.xz" is "[snd_hda]".
std::optional<std::string> kernel_module_name(std::string_view path) {
  auto file = base_name(path);
  for (const std::string_view packing : {".gz", ".xz", ".zst"}) {
    if (file.ends_with(packing)) file.remove_suffix(packing.size());
  }
  if (!file.ends_with(".ko")) return std::nullopt;
  auto name = fmt::format("[{}]", file.substr(0, file.size() - 3));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

bool is_anonymous_memory(std::string_view path) {
  return path == "//anon" || path == "[heap]" || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
         path.starts_with("[stack") || path.starts_with("/SYSV") || path.starts_with("[anon:") ||
         path.starts_with("/memfd:doublemapper");
}

Modules::Modules(const perfdata::Header& header)
    : has_content_ids_{header.metadata_value(perfdata::recording_id_key).has_value()} {
  modules_.push_back({.path = "[unknown]", .name = "[unknown]"});
  const std::string unsampled{store::unsampled_name};
  modules_.push_back({.id = ModuleId{1}, .path = unsampled, .name = unsampled});
  bool kernel_found = false;
  for (const auto& entry : header.build_ids) {
    build_ids_[entry.path] = entry.id;
    const bool is_module =
        kernel_module_name(entry.path) || (entry.path.starts_with('[') && !entry.path.starts_with("[kernel"));
    const bool is_program = entry.path.starts_with("bpf_");
    if (entry.kernel && !is_module && !is_program && !std::exchange(kernel_found, true)) kernel_path_ = entry.path;
  }
}

template <class Describe>
const Module& Modules::intern(std::string_view key, Describe describe) {
  if (const auto found = by_key_.find(absl::string_view{key.data(), key.size()}); found != by_key_.end()) {
    return *found->second;
  }
  Module& module = modules_.emplace_back(describe());
  module.id = id_at<ModuleId>(modules_.size() - 1);
  module.is_python = module.name.starts_with("python3") || module.name.starts_with("libpython3");
  constexpr std::string_view runtimes[] = {"libc.",  "libc-",   "libpthread", "libstdc++",
                                           "libc++", "libgomp", "libomp",     "ld-"};
  module.is_runtime = std::ranges::any_of(runtimes, [&](auto name) { return module.name.starts_with(name); });
  by_key_.emplace(std::string{key}, &module);
  return module;
}

BuildId Modules::build_id_of(const perfdata::MmapRecord& map, std::string_view path) const {
  const auto listed = build_ids_.find(absl::string_view{path.data(), path.size()});
  return map.build_id.empty() && listed != build_ids_.end() ? listed->second : map.build_id;
}

const Module& Modules::user(const perfdata::MmapRecord& map) {
  if (map.executable && is_anonymous_memory(map.path)) {
    key_.assign("a").append(as_text(bytes_of(map.pid)));
    return intern(key_, [&] {
      return Module{.kind = Module::Kind::anonymous,
                    .path = fmt::format("/tmp/perf-{}.map", raw(map.pid)),
                    .name = fmt::format("[JIT] tid {}", raw(map.pid)),
                    .pid = map.pid};
    });
  }
  const std::array<std::uint64_t, 4> identity{map.inode, map.generation, raw(map.offset),
                                              (map.executable ? 1U : 0U) | (raw(map.start) <= UINT32_MAX ? 2U : 0U)};
  RecentFile& recent = recent_files_[mix(mix(map.inode, raw(map.offset)), map.size) >> 58];
  if (recent.module == nullptr || recent.identity != identity || recent.build_id != map.build_id ||
      recent.module->path != map.path)
    recent = {identity, map.build_id, &file(map)};
  return *recent.module;
}

const Module& Modules::file(const perfdata::MmapRecord& map) {
  const BuildId build_id = build_id_of(map, map.path);
  key_.assign("f").append(map.path).append(1, '\0').append(as_text(build_id.bytes()));
  const ContentId content =
      has_content_ids_ && map.executable && build_id.empty() ? ContentId{map.generation} : unknown_content;
  // Without a build id, it may be a zip of several libraries.
  const FileOffset mapped_at = map.executable && build_id.empty() ? map.offset : FileOffset{};
  if (map.build_id.empty()) key_.append(as_text(bytes_of(std::array{map.inode, raw(content), raw(mapped_at)})));
  if (map.path == "[vdso]" && raw(map.start) <= UINT32_MAX) key_.append("32");
  return intern(key_, [&] {
    return Module{{},
                  Module::Kind::file,
                  std::string{map.path},
                  std::string{base_name(map.path)},
                  build_id,
                  map.pid,
                  map.inode,
                  map.device,
                  content,
                  mapped_at};
  });
}

const Module& Modules::kernel(const perfdata::MmapRecord& map) {
  return intern("k", [&] {
    const bool is_vmlinux = kernel_path_.find("vmlinux") != std::string::npos;
    return Module{{},
                  Module::Kind::kernel,
                  kernel_path_,
                  is_vmlinux ? "[kernel.vmlinux]" : std::string{base_name(kernel_path_)},
                  build_id_of(map, kernel_path_)};
  });
}

const Module& Modules::kernel_module(const perfdata::MmapRecord& map) {
  return intern(key_.assign("m").append(map.path), [&] {
    return Module{{},
                  Module::Kind::kernel_module,
                  std::string{map.path},
                  kernel_module_name(map.path).value_or(std::string{base_name(map.path)}),
                  build_id_of(map, map.path)};
  });
}

const Module& Modules::kernel_program(std::string_view name) {
  return intern(key_.assign("p").append(name),
                [&] { return Module{{}, Module::Kind::kernel_program, std::string{name}, std::string{name}}; });
}

}  // namespace hodo::replay
