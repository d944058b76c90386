#include "cli/archive_file.hpp"

#include <fmt/format.h>

#include "analysis/archiver.hpp"
#include "base/text/display.hpp"
#include "cli/flags/common_flags.hpp"

namespace hodo::cli {

std::string write_archive(replay::Session& session, const std::string& path, bool with_sources) {
  auto out = Output::open(path);
  out.keep_private();  // Like a recording, it may hold stack contents and kernel addresses.
  refuse_terminal(out, "an archive");
  const auto files = analysis::collect_files(session, with_sources);
  std::uint64_t size = 0;
  const auto write = [&](Bytes bytes) {
    out.write(as_text(bytes));
    size += bytes.size();
  };
  write(session.recording().file());
  symbols::write_archived_files(session.recording().file().size(), files, write);
  out.commit();
  return fmt::format("wrote the recording and {} to '{}' ({})", counted(files.size(), "file"), path, size_text(size));
}

}  // namespace hodo::cli
