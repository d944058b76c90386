#include "cli/table_source.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "kernel/child.hpp"

namespace hodo::cli {
namespace {

void run_tool(const std::vector<std::string>& command, const std::string& failure, std::string remedy) {
  auto child = kernel::Child::hold(command, {.stdout_fd = STDERR_FILENO});
  child.release();
  if (const int status = child.wait().shell_code(); status != 0)
    throw Error{failure, fmt::format("{} ended with status {}", command.front(), status), std::move(remedy)};
}

bool is_zip(const std::string& path) {
  std::array<char, 2> start{};
  read_fully(open_for_reading(path).get(), std::as_writable_bytes(std::span{start}), path);
  return start == std::array{'P', 'K'};
}

}  // namespace

TableSource::~TableSource() {
  std::error_code ignored;
  if (!scratch_.empty()) std::filesystem::remove_all(scratch_, ignored);
}

const std::string& TableSource::scratch() {
  if (!scratch_.empty()) return scratch_;
  const auto parent = environment_value("TMPDIR");
  auto name = fmt::format("{}/hodo-tables-XXXXXX", parent.empty() ? "/tmp" : parent);
  if (::mkdtemp(name.data()) == nullptr) throw system_error(fmt::format("cannot make '{}'", name), errno);
  return scratch_ = name;
}

std::string TableSource::download(const std::string& address) {
  auto path = scratch() + "/archive";
  run_tool({"curl", "--fail", "--silent", "--show-error", "--location", "--output", path, "--url", address},
           fmt::format("cannot download '{}'", address), "fetch it on another machine, and run 'hodo tables FILE'");
  return path;
}

std::string TableSource::open(const std::string& path) {
  if (is_folder(path)) return path;
  const bool zipped = is_zip(path);
  const auto archive = std::filesystem::absolute(path).string();
  auto folder = scratch() + "/tables";
  std::filesystem::create_directory(folder);
  // Linux's whole source is a fair thing to be given, so only the tables are unpacked.
  run_tool(zipped ? std::vector<std::string>{"unzip", "-q", archive, "*mapfile.csv", "*.json", "-d", folder}
                  : std::vector<std::string>{"tar", "--extract", "--no-same-owner", "--file", archive, "--directory",
                                             folder, "--wildcards", "*mapfile.csv", "*.json"},
           fmt::format("cannot unpack event tables from '{}'", path),
           "give a tar or zip archive that holds a mapfile.csv");
  const auto names = list_folder(folder);
  return names.size() == 1 && names[0] != "x86" && names[0] != "arm64" ? folder + "/" + names[0] : folder;
}

}  // namespace hodo::cli
