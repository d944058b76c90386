#include "replay/history/processes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::replay {

std::string Process::step() const {
  constexpr std::size_t most_words = 6;
  const auto words = split(command_line, " ");
  const bool runs_script = words.size() > 2 && words[1] == "-c";
  std::vector<std::string_view> kept;
  for (const auto word : words) {
    const auto file = base_name(word);
    const auto dot = file.rfind('.');
    const bool looks_like_file = !word.starts_with('-') && dot != 0 && dot < file.size() - 1;
    const bool is_new = std::find(kept.begin(), kept.end(), file) == kept.end();
    if (kept.size() < most_words && (kept.empty() || runs_script || (looks_like_file && is_new))) kept.push_back(file);
  }
  return kept.empty() ? name : fmt::format("{}", fmt::join(kept, " "));
}

void Processes::add(Process process) {
  lives_[process.pid].push_back(id_at<ProcessId>(all_.size()));
  all_.push_back(std::move(process));
}

void Processes::fork(Pid pid, Pid parent, Timestamp time) {
  const ProcessId parent_id = at(parent, time);
  add({pid, parent_id, time, (*this)[parent_id].name});
}

void Processes::rename(Pid pid, std::string_view name) {
  if (lives_.find(pid) == nullptr) add({pid});
  all_[raw(lives_[pid].back())].name = name;
}

void Processes::add_command_line(std::string_view note) {
  const auto parts = split(note, "\t");
  if (parts.size() != 3) return;
  const ProcessId id =
      at(id_at<Pid>(parse_unsigned(parts[0]).value_or(0)), Timestamp{parse_unsigned(parts[1]).value_or(0)});
  if (id == unknown_process) return;
  all_[raw(id)].command_line = parts[2];
  has_command_lines_ = true;
}

ProcessId Processes::at(Pid pid, Timestamp time) const {
  const auto* lives = lives_.find(pid);
  if (lives == nullptr) return unknown_process;
  return std::partition_point(lives->begin() + 1, lives->end(),
                              [&](ProcessId id) { return (*this)[id].born <= time; })[-1];
}

}  // namespace hodo::replay
