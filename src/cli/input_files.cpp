#include "cli/input_files.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/mapped_file.hpp"
#include "perfdata/container.hpp"
#include "results/result_json.hpp"

namespace hodo::cli {
namespace {

/// `perf record --threads` makes one recording of a folder with a header and its streams.
bool is_recording_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(path + "/data", absent) && std::filesystem::exists(path + "/data.0", absent);
}

/// Hidden files, and what an earlier or an unfinished run left under its name.
bool is_by_product(std::string_view name) {
  return name.starts_with('.') || name.ends_with(".old") || name.ends_with(".part");
}

void add_runs_in(const std::string& folder, std::vector<std::string>& files) {
  (void)open_for_reading(folder);  // An unreadable folder would pass for an empty one.
  const auto earlier = files.size();
  for (const auto& name : list_folder(folder)) {
    const auto path = (std::filesystem::path{folder} / name).string();
    std::error_code absent;
    const bool is_run = std::filesystem::is_regular_file(path, absent) || is_recording_folder(path);
    if (is_run && !is_by_product(name)) files.push_back(path);
  }
  if (files.size() > earlier) return;
  throw Error{fmt::format("cannot read '{}'", folder), "the folder holds no files", "check the path"};
}

}  // namespace

InputKind kind_of_input(const std::string& path) {
  if (is_recording_folder(path)) return InputKind::recording;
  const auto file = MappedFile::try_open(path == "-" ? "/dev/stdin" : path);
  if (!file) return InputKind::unseen;
  const auto text = as_text(file->bytes());
  // The reader of results refuses the text that `hodo stat` prints, and says how to save one.
  if (results::looks_like_result(text) || text.starts_with("\nCounts for ")) return InputKind::saved_result;
  return perfdata::has_magic(file->bytes()) ? InputKind::recording : InputKind::other;
}

std::vector<std::string> files_named_by(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const auto& path : paths) {
    if (std::error_code absent; std::filesystem::is_directory(path, absent) && !is_recording_folder(path)) {
      add_runs_in(path, files);
    } else {
      files.push_back(path);
    }
  }
  return files;
}

void refuse_to_replace_inputs(const Flags::Files& files) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const auto refusal = [](const std::string& output, const std::string& cause) {
    return UsageError{fmt::format("will not write '{}'", output), cause, "choose another name for the output"};
  };
  for (const std::string& output : files.outputs) {
    if (output.empty() || output == "-" || fs::is_other(output, absent)) continue;
    if (&output != &files.outputs.back() &&
        fs::weakly_canonical(fs::absolute(output, absent), absent) ==
            fs::weakly_canonical(fs::absolute(files.outputs.back(), absent), absent))
      throw refusal(output, "two outputs have that name");
    if (!fs::is_regular_file(output, absent)) continue;
    const fs::path target = fs::canonical(output, absent);
    for (const std::string& named : files.inputs) {
      const fs::path input = named == "-" ? "/dev/stdin" : named;
      const bool is_in_folder =
          fs::equivalent(input, target.parent_path(), absent) && !is_by_product(target.filename().native());
      if (is_in_folder || fs::equivalent(input, target, absent))
        throw refusal(output, "it is an input of this command");
      if (fs::equivalent(input, target.string() + ".old", absent))
        throw refusal(output, fmt::format("the file that is there would be kept as '{}', which is an input", named));
    }
  }
}

}  // namespace hodo::cli
