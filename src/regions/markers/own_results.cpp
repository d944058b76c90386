#include "regions/markers/own_results.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "base/core/c_interface.hpp"
#include "base/io/output.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "regions/gather/gather.hpp"
#include "regions/markers/compat_hooks.h"
#include "regions/markers/process.hpp"
#include "results/region_tables.hpp"
#include "results/result_csv.hpp"
#include "results/result_json.hpp"

namespace hodo::regions {

results::StatResult own_results(Family family) {
  const InsideLibrary inside;
  results::StatResult result{.target = fmt::format("'{}'", program_invocation_short_name),
                             .job = JobRank::of_this_process()};
  result.regions.emplace();
  if (const auto arena = Process::get().session().arena) {
    const auto only_pid = family == Family::included ? std::nullopt : std::optional{::getpid()};
    gather_regions(arena->bytes(), arena->plan(), {.only_pid = only_pid}, result);
    result.elapsed_ns = arena->elapsed_ns();
  }
  return result;
}

void write_own_results(const std::string& path, Family family) {
  const results::StatResult result = own_results(family);
  auto out = path.empty() ? Output::standard_error() : Output::open(expand_file_name(path, result.job));
  const std::string name = to_lower(path);
  if (name.ends_with(".json")) {
    results::write_result_json(out, result);
    return out.commit();
  }
  if (name.ends_with(".csv")) {
    results::write_csv_heading(out);
    results::write_csv_rows(out, result);
    return out.commit();
  }
  results::write_region_tables(out, result, {.width = out.terminal_width()});
  for (const Warning& warning : result.ledger.warnings()) {
    out.print("hodo: warning: {}{}{}\n", printable(warning.message), warning.remedy.empty() ? "" : "; ",
              printable(warning.remedy));
  }
  out.commit();
}

}  // namespace hodo::regions

char* hodo_compat_results() {
  return hodo::c_pointer([] {
    hodo::TextBuffer text;
    hodo::results::write_result_json(text, hodo::regions::own_results(hodo::regions::Family::left_out));
    return ::strdup(std::string{text.view()}.c_str());
  });
}
