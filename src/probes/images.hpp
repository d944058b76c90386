#pragma once

#include <deque>
#include <functional>

#include "base/io/procfs.hpp"
#include "base/io/unique_fd.hpp"
#include "recorder/scope.hpp"
#include "symbols/library.hpp"

namespace hodo::probes {

/// A file whose code the target runs.
struct Image {
  std::string path;  ///< As the target knows it.
  UniqueFd file;
  std::uint64_t inode = 0;
  const symbols::Binary* binary = nullptr;

  [[nodiscard]] bool is_mapped_by(const ProcessMapping& mapping) const {
    return mapping.is_code() && mapping.inode == inode;
  }
};

/// The target's program and libraries, each opened when it is first looked at.
class Images {
 public:
  explicit Images(const recorder::Scope& scope);

  /// The first for which `test` holds, the program before its libraries; or null.
  [[nodiscard]] const Image* find(const std::function<bool(const Image&)>& test, bool only_libraries_of_cpp = false);
  /// By its path or its name, as "libc" or "libc.so.6". Throws an Error.
  [[nodiscard]] const Image& named(const std::string& name);
  [[nodiscard]] const Image& own();

 private:
  struct Candidate {
    std::string path;
    std::vector<std::string> ways;  ///< To open it, the surest first.
    std::uint64_t inode = 0;        ///< As the target's mappings give it, or 0.
  };

  void add_mapped(Pid pid);
  void add_launched(const std::string& command);
  [[nodiscard]] const Image* open(const Candidate& candidate);

  symbols::Library library_;
  std::vector<Candidate> candidates_;
  std::deque<Image> images_;
};

}  // namespace hodo::probes
