#include "base/io/procfs.hpp"

#include <fmt/core.h>

#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo {
namespace {

std::vector<std::string> read_arguments(const std::string& path) {
  const auto text = try_read_file(path).value_or("");
  const auto words = split(text, {"\0", 1});
  return {words.begin(), words.end()};
}

/// The last id on the line of a task's status that starts with `label`.
std::optional<Pid> id_in_status(std::int32_t task, std::string_view label) {
  const auto status = try_read_file(fmt::format("/proc/{}/status", task)).value_or("");
  for (const auto line : split_lines(status)) {
    if (!line.starts_with(label)) continue;
    if (const auto number = parse_unsigned(split(line, " \t").back())) return id_at<Pid>(*number);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> command_line_of(Pid pid) { return read_arguments(fmt::format("/proc/{}/cmdline", raw(pid))); }

std::vector<std::string> own_command_line() { return read_arguments("/proc/self/cmdline"); }

std::optional<Pid> process_of(Tid thread) { return id_in_status(raw(thread), "Tgid:"); }

Pid innermost_pid(Pid pid) { return id_in_status(raw(pid), "NSpid:").value_or(pid); }

}  // namespace hodo
