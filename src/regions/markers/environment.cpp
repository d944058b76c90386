#include "regions/markers/environment.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "kernel/signals.hpp"
#include "regions/markers/compat_hooks.h"
#include "regions/markers/own_results.hpp"
#include "regions/markers/process.hpp"
#include "regions/papi.hpp"
#include "regions/planner.hpp"

namespace hodo::regions {
namespace {

struct ExitReport {
  pid_t pid;
  std::function<void()> write;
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
    exit_report->write();
  } catch (const std::exception& error) {
    complain(error);
  }
  fatal.discard_pending();
}

void report_at_exit(std::function<void()> write) {
  exit_report = new ExitReport{::getpid(), std::move(write)};
  std::atexit(write_exit_report);
}

/// The program may change its working directory.
std::string lasting_path(const std::string& path) {
  return path.empty() || path == "-" ? path : std::filesystem::absolute(path).string();
}

void obey_papi_events(const char* otherwise) {
  const std::string chosen = variable("PAPI_EVENTS");
  const std::string events = chosen.empty() ? otherwise : chosen;
  Process& process = Process::get();
  if (events.empty() || events == "NONE" || process.session().arena) return;
  const std::string parent = variable("PAPI_OUTPUT_DIRECTORY");
  const auto machine = events::Machine::host();
  process.start(*plan_regions(papi_event_set(events::Resolver{machine}, events, {}), {}), 0, Origin::environment);
  report_at_exit([folder = lasting_path((parent.empty() ? "." : parent) + "/papi_hl_output"),
                  began = std::filesystem::file_time_type::clock::now(), also_prints = is_switched_on("PAPI_REPORT")] {
    write_papi_output(folder, began, own_results(Family::included));
    if (also_prints) write_own_results("", Family::included);
  });
}

}  // namespace

bool is_switched_on(const char* name) { return means_on(environment_value(name)); }

bool means_on(std::string_view setting) {
  const std::string value = to_lower(trim(setting));
  return !value.empty() && value != "0" && value != "no" && value != "off" && value != "false";
}

void start_as_environment_says(Process& process) {
  const std::string events = variable("HODO_REGIONS_EVENTS");
  const std::string metrics = variable("HODO_REGIONS_METRICS");
  const std::string path = variable("HODO_REGIONS_OUTPUT");
  const bool is_implied = !events.empty() || !metrics.empty() || !path.empty();
  if (variable("HODO_REGIONS").empty() ? !is_implied : !is_switched_on("HODO_REGIONS")) return;
  const Options options{events,
                        metrics,
                        variable("HODO_REGIONS_THREADS"),
                        duration_variable("HODO_REGIONS_TURN"),
                        duration_variable("HODO_REGIONS_TIMEOUT"),
                        is_switched_on("HODO_REGIONS_SPLIT_IDLE"),
                        is_switched_on("HODO_REGIONS_ALWAYS_READ")};
  process.start(*plan_regions(options), static_cast<std::uint64_t>(options.timeout.count()), Origin::environment);
  report_at_exit([path = lasting_path(path)] { write_own_results(path, Family::included); });
}

}  // namespace hodo::regions

void hodo_compat_obey_papi_events(const char* otherwise) {
  const hodo::regions::InsideLibrary inside;
  try {
    hodo::regions::obey_papi_events(otherwise);
  } catch (const std::exception& error) {
    hodo::regions::complain(error);
  }
}
