#pragma once

#include <array>
#include <deque>

#include "base/core/hash_map.hpp"
#include "perfdata/header.hpp"
#include "replay/history/vocabulary.hpp"

namespace hodo::replay {

[[nodiscard]] bool is_anonymous_memory(std::string_view path);

/// The distinct modules of a recording, under the names that perf gives them.
class Modules {
 public:
  explicit Modules(const perfdata::Header& header);

  [[nodiscard]] const Module& unknown() const { return modules_.front(); }
  /// Of what stands in for samples that were not taken.
  [[nodiscard]] const Module& unsampled() const { return modules_[1]; }
  const Module& user(const perfdata::MmapRecord& map);
  const Module& kernel(const perfdata::MmapRecord& map);
  const Module& kernel_module(const perfdata::MmapRecord& map);
  /// BPF programs and trampolines, which KSYMBOL records name.
  const Module& kernel_program(std::string_view name);

  [[nodiscard]] const std::deque<Module>& all() const { return modules_; }

 private:
  /// All of a record that decides its module. Each process of a build maps the same few files.
  struct RecentFile {
    std::array<std::uint64_t, 4> identity{};
    BuildId build_id;
    const Module* module = nullptr;
  };

  const Module& file(const perfdata::MmapRecord& map);
  /// Adds the module that `describe` gives unless `key` is known.
  template <class Describe>
  const Module& intern(std::string_view key, Describe describe);
  [[nodiscard]] BuildId build_id_of(const perfdata::MmapRecord& map, std::string_view path) const;

  bool has_content_ids_;
  std::deque<Module> modules_;
  HashMap<std::string, const Module*> by_key_;
  HashMap<std::string, BuildId> build_ids_;
  std::string kernel_path_ = "[kernel.kallsyms]";
  std::string key_;
  std::array<RecentFile, 64> recent_files_;
};

}  // namespace hodo::replay
