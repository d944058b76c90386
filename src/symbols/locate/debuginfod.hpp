#pragma once

#include <mutex>
#include <optional>

#include "base/core/build_id.hpp"
#include "symbols/contents.hpp"

struct debuginfod_client;

namespace hodo::symbols {

/// Downloads files by build id from the servers in $DEBUGINFOD_URLS, through elfutils' cache. Thread-safe.
class Debuginfod {
 public:
  /// Throws if no server is set or libdebuginfod is not installed.
  Debuginfod();

  [[nodiscard]] std::optional<Contents> executable(const BuildId& id) const { return fetch(find_executable_, id); }
  [[nodiscard]] std::optional<Contents> debug_file(const BuildId& id) const { return fetch(find_debuginfo_, id); }

 private:
  using Find = int (*)(debuginfod_client*, const unsigned char* id, int id_size, char** path);

  [[nodiscard]] std::optional<Contents> fetch(Find find, const BuildId& id) const;

  Find find_executable_ = nullptr;
  Find find_debuginfo_ = nullptr;
  std::shared_ptr<debuginfod_client> client_;
  mutable std::mutex mutex_;
};

}  // namespace hodo::symbols
