#include "regions/markers/own_results.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "base/io/output.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "counting/result_csv.hpp"
#include "counting/result_json.hpp"
#include "regions/gather.hpp"
#include "regions/markers/process.hpp"
#include "regions/tables.hpp"

namespace hodo::regions {

counting::StatResult own_results(Family family) {
  const InsideLibrary inside;
  counting::StatResult result{.target = fmt::format("'{}'", program_invocation_short_name),
                              .place = JobPlace::of_this_process()};
  result.regions.emplace();
  if (const auto arena = Process::get().session().arena) {
    const auto only_pid = family == Family::included ? std::nullopt : std::optional{::getpid()};
    gather_regions(arena->bytes(), arena->plan(), {.only_pid = only_pid}, result);
    result.elapsed_ns = arena->elapsed_ns();
  }
  return result;
}

void write_own_results(const std::string& path, Family family) {
  const counting::StatResult result = own_results(family);
  auto out = path.empty() ? Output::standard_error() : Output::open(expand_file_name(path, result.place));
  const std::string name = to_lower(path);
  if (name.ends_with(".json")) {
    counting::write_result_json(out, result);
    return out.commit();
  }
  if (name.ends_with(".csv")) {
    counting::write_csv_heading(out);
    counting::write_csv_rows(out, result);
    return out.commit();
  }
  write_region_tables(out, result, {.width = out.terminal_width()});
  for (const Warning& warning : result.ledger.warnings()) {
    out.print("hodo: warning: {}{}{}\n", printable(warning.message), warning.remedy.empty() ? "" : "; ",
              printable(warning.remedy));
  }
  out.commit();
}

}  // namespace hodo::regions
