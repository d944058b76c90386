#include "base/io/procfs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>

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

std::uint64_t nanoseconds_of_ticks(std::string_view ticks) {
  return parse_unsigned(ticks).value_or(0) * (1'000'000'000 / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK)));
}

bool proc_is_of_our_namespace() {
  std::array<char, 32> link{};
  return ::readlink("/proc/self", link.data(), link.size() - 1) > 0 && link.data() == std::to_string(::getpid());
}

}  // namespace

std::vector<std::string> command_line_of(Pid pid) { return read_arguments(fmt::format("/proc/{}/cmdline", raw(pid))); }

std::vector<std::string> own_command_line() { return read_arguments("/proc/self/cmdline"); }

std::optional<Pid> process_of(Tid thread) { return id_in_status(raw(thread), "Tgid:"); }

Pid innermost_pid(Pid pid) { return id_in_status(raw(pid), "NSpid:").value_or(pid); }

std::uint64_t context_switches_of(Pid pid) {
  const auto tasks = fmt::format("/proc/{}/task/", raw(pid));
  std::uint64_t switches = 0;
  for (const auto& thread : list_folder(tasks)) {
    const auto status = try_read_file(tasks + thread + "/status").value_or("");
    for (const auto line : split_lines(status)) {
      if (line.starts_with("voluntary_ctxt_switches:") || line.starts_with("nonvoluntary_ctxt_switches:"))
        switches += parse_unsigned(split(line, " \t").back()).value_or(0);
    }
  }
  return switches;
}

std::vector<Pid> children_of(Pid pid) {
  const auto text = try_read_file(fmt::format("/proc/{0}/task/{0}/children", raw(pid))).value_or("");
  std::vector<Pid> children;
  for (const auto word : split(text, " \n")) children.push_back(id_at<Pid>(parse_unsigned(word).value_or(0)));
  return children;
}

std::optional<ProcessFacts> process_facts(Pid pid, bool first_thread_only) {
  const auto path =
      first_thread_only ? fmt::format("/proc/{0}/task/{0}/stat", raw(pid)) : fmt::format("/proc/{}/stat", raw(pid));
  const auto text = try_read_file(path).value_or("");
  // The name may hold anything, brackets too.
  const auto name_start = text.find('(') + 1;
  const auto name_end = text.rfind(')');
  if (name_start == 0 || name_end == std::string::npos) return std::nullopt;
  const auto words = split(std::string_view{text}.substr(name_end + 1), " \n");
  const auto field = [&](std::size_t number) { return number - 3 < words.size() ? words[number - 3] : ""; };  // proc(5)
  const auto integer = [&](std::size_t number) { return static_cast<int>(parse_unsigned(field(number)).value_or(0)); };
  return ProcessFacts{.pid = pid,
                      .parent = Pid{integer(4)},
                      .group = integer(5),
                      .session = integer(6),
                      .exit_signal = integer(38),
                      .is_running = (field(3) != "Z" && field(3) != "X") || integer(20) > 1,
                      .name = text.substr(name_start, name_end - name_start),
                      .start_ns = nanoseconds_of_ticks(field(22)),
                      .own = {nanoseconds_of_ticks(field(14)), nanoseconds_of_ticks(field(15))},
                      .of_ended_children = {nanoseconds_of_ticks(field(16)), nanoseconds_of_ticks(field(17))},
                      .last_cpu = Cpu{integer(39)},
                      .own_minor_faults = parse_unsigned(field(10)).value_or(0)};
}

std::vector<ProcessFacts> all_processes() {
  std::vector<ProcessFacts> all;
  if (!proc_is_of_our_namespace()) return all;
  for (const auto& name : list_folder("/proc")) {
    const auto number = parse_unsigned(name);
    if (auto facts = number ? process_facts(id_at<Pid>(*number)) : std::nullopt) all.push_back(std::move(*facts));
  }
  return all;
}

std::vector<ProcessFacts> descendants_among(std::span<const ProcessFacts> processes, std::span<const Pid> roots) {
  std::multimap<Pid, const ProcessFacts*> by_parent;
  for (const ProcessFacts& process : processes) {
    if (std::ranges::find(roots, process.pid) == roots.end()) by_parent.emplace(process.parent, &process);
  }
  std::vector<ProcessFacts> found;
  const auto add_children_of = [&](Pid parent) {
    while (const auto child = by_parent.extract(parent)) found.push_back(*child.mapped());
  };
  for (const Pid root : roots) add_children_of(root);
  for (std::size_t done = 0; done < found.size(); ++done) add_children_of(found[done].pid);  // NOLINT: it grows.
  return found;
}

std::string list_of(std::span<const ProcessFacts> processes) {
  constexpr std::size_t most_named = 8;
  // One of each name first, so that a pool of workers hides nothing else.
  std::vector<const ProcessFacts*> named;
  for (const bool may_repeat : {false, true}) {
    for (const ProcessFacts& process : processes) {
      const auto is_known = [&](auto* other) { return may_repeat ? other == &process : other->name == process.name; };
      if (named.size() < most_named && std::ranges::none_of(named, is_known)) named.push_back(&process);
    }
  }
  std::string text;
  for (const auto* process : named)
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", process->name, raw(process->pid));
  return named.size() == processes.size() ? text : fmt::format("{} and {} more", text, processes.size() - named.size());
}

std::vector<ProcessMapping> mappings_of(Pid pid) {
  const auto tasks = fmt::format("/proc/{}/task/", raw(pid));
  std::string maps;
  // A main thread that has exited shows no mappings.
  for (const auto& tid : list_folder(tasks)) {
    if (maps.empty()) maps = try_read_file(tasks + tid + "/maps").value_or("");
  }
  std::vector<ProcessMapping> mappings;
  for (const auto text : split(maps, "\n")) {
    const std::string line{text};
    ProcessMapping mapping;
    int path_start = 0;
    const int fields = std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                                   &mapping.start, &mapping.end, mapping.access.data(), &mapping.offset, &mapping.major,
                                   &mapping.minor, &mapping.inode, &path_start);
    if (fields != 7) continue;
    mapping.path = text.substr(static_cast<std::size_t>(path_start));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::uint64_t kibibytes_after(std::string_view text, std::string_view key) {
  const std::size_t place = text.find(key);
  if (place == std::string_view::npos) return 0;
  text.remove_prefix(place + key.size());
  return parse_unsigned(trim(text.substr(0, text.find("kB")))).value_or(0);
}

/// Only the first CPU's part of /proc/cpuinfo is read: all of it takes milliseconds on a large machine.
std::string cpu_model_name() {
  const UniqueFd file{::open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC)};
  std::array<char, 512> start{};
  if (!file || ::read(file.get(), start.data(), start.size() - 1) < 0) return {};
  for (const auto line : split_lines(start.data())) {
    if (line.starts_with("model name")) return std::string{trim(line.substr(line.find(':') + 1))};
  }
  return {};
}

MachineTime machine_time() {
  const auto text = try_read_file("/proc/stat").value_or("");
  const auto words = split(std::string_view{text}.substr(0, text.find('\n')), " ");
  constexpr std::size_t stolen = 8;  // After "cpu", user, nice, and five kinds of the system's time.
  MachineTime time;
  if (words.size() <= stolen) return time;
  for (std::size_t word = 1; word < stolen; ++word)
    (word <= 2 ? time.used.user_ns : time.used.system_ns) += nanoseconds_of_ticks(words[word]);
  time.stolen_ns = nanoseconds_of_ticks(words[stolen]);
  constexpr std::string_view label = "\nprocesses ";
  if (const auto at = text.find(label); at != std::string::npos)
    time.tasks_started = std::strtoull(text.c_str() + at + label.size(), nullptr, 10);
  return time;
}

std::uint64_t clock_offset_ns(clockid_t clock) {
  const bool is_monotonic = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
  const std::string_view label = is_monotonic ? "monotonic" : clock == CLOCK_BOOTTIME ? "boottime" : "";
  const auto text = try_read_file("/proc/self/timens_offsets").value_or("");
  for (const auto line : split_lines(text)) {
    const auto words = split(line, " ");
    if (words.size() != 3 || words[0] != label) continue;
    const bool is_behind = words[1].starts_with('-');
    const std::uint64_t seconds = parse_unsigned(words[1].substr(is_behind ? 1 : 0)).value_or(0);
    return (is_behind ? 0 - seconds : seconds) * 1'000'000'000 + parse_unsigned(words[2]).value_or(0);
  }
  return 0;
}

}  // namespace hodo
