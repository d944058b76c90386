#include "regions/markers/environment.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/io/rank.hpp"
#include "base/text/text.hpp"
#include "kernel/signals.hpp"
#include "regions/markers/compat_hooks.h"
#include "regions/markers/own_results.hpp"
#include "regions/markers/process.hpp"
#include "regions/planner.hpp"

namespace hodo::regions {
namespace {

struct ExitReport {
  pid_t pid;
  std::string path;
  bool also_prints;
};
const ExitReport* exit_report = nullptr;

std::string variable(const char* name) { return std::string{trim(environment_value(name))}; }

std::chrono::nanoseconds duration_variable(const char* name) {
  const std::string text = variable(name);
  const auto duration = text.empty() ? std::chrono::nanoseconds{} : parse_duration(text, std::chrono::seconds{1});
  if (!duration)
    throw Error{fmt::format("cannot understand {}={}", name, text), "", "write a time, such as 20ms or 5s"};
  return *duration;
}

void write_exit_report() {
  if (exit_report->pid != ::getpid()) return;
  // A closed pipe or a limit on file size must not change how the program ends.
  const kernel::BlockedSignals fatal{SIGPIPE, SIGXFSZ};
  try {
    write_own_results(exit_report->path, Family::included);
    if (exit_report->also_prints) write_own_results("", Family::included);
  } catch (const std::exception& error) {
    complain(error);
  }
  fatal.discard_pending();
}

void start_and_report_at_exit(Process& process, const Options& options, std::string path, bool also_prints) {
  process.start(*plan_regions(options), static_cast<std::uint64_t>(options.timeout.count()), Origin::environment);
  // The program may change its working directory.
  if (!path.empty() && path != "-") path = std::filesystem::absolute(path);
  exit_report = new ExitReport{::getpid(), std::move(path), also_prints};
  std::atexit(write_exit_report);
}

void obey_papi_events() {
  const std::string events = variable("PAPI_EVENTS");
  if (events.empty()) return;
  Process& process = Process::get();
  if (process.session().arena) return;
  const std::string parent = variable("PAPI_OUTPUT_DIRECTORY");
  const std::string folder = (parent.empty() ? "." : parent) + "/papi_hl_output";
  std::filesystem::create_directories(folder);
  const auto rank = JobRank::of_this_process().rank.value_or(static_cast<std::uint64_t>(::getpid()));
  start_and_report_at_exit(process, {.events = papi_event_list(events)},
                           fmt::format("{}/rank_{:06}.json", folder, rank), is_switched_on("PAPI_REPORT"));
}

}  // namespace

bool is_switched_on(const char* name) { return means_on(environment_value(name)); }

bool means_on(std::string_view setting) {
  const std::string value = to_lower(trim(setting));
  return !value.empty() && value != "0" && value != "no" && value != "off" && value != "false";
}

std::string papi_event_list(std::string_view papi_events) {
  std::string list;
  for (std::string_view name : split(papi_events, ",")) {
    for (const std::string_view mode : {"=delta", "=instant"}) {
      if (name.ends_with(mode)) name.remove_suffix(mode.size());
    }
    list.append(list.empty() ? "" : ",").append(name);
  }
  return list;
}

void start_as_environment_says(Process& process) {
  const std::string events = variable("HODO_REGIONS_EVENTS");
  const std::string metrics = variable("HODO_REGIONS_METRICS");
  const std::string path = variable("HODO_REGIONS_OUTPUT");
  const bool is_implied = !events.empty() || !metrics.empty() || !path.empty();
  if (variable("HODO_REGIONS").empty() ? !is_implied : !is_switched_on("HODO_REGIONS")) return;
  start_and_report_at_exit(process,
                           {events, metrics, variable("HODO_REGIONS_THREADS"), duration_variable("HODO_REGIONS_TURN"),
                            duration_variable("HODO_REGIONS_TIMEOUT"), is_switched_on("HODO_REGIONS_SPLIT_IDLE"),
                            is_switched_on("HODO_REGIONS_ALWAYS_READ")},
                           path, false);
}

}  // namespace hodo::regions

void hodo_compat_obey_papi_events() {
  const hodo::regions::InsideLibrary inside;
  try {
    hodo::regions::obey_papi_events();
  } catch (const std::exception& error) {
    hodo::regions::complain(error);
  }
}
