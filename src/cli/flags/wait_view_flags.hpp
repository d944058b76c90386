#pragma once

#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/outcome.hpp"
#include "output/report/waits.hpp"

namespace hodo::cli {

/// What `waits` and `slow` both take.
struct WaitViewFlags {
  ReplayFlags replay;
  ResultFlags result;
  std::optional<std::uint64_t> most_rows;
  bool full_names = false;

  void declare(Flags& flags) {
    replay.declare(flags);
    result.declare(flags);
    add_thread_filter_flags(flags, replay.query.filter);
    flags.option("--rows", "N", most_rows, "Rows to show; 0 is all (default: 20 in text, else all)");
    flags.flag("--full-names", full_names, "Keep parameters and template arguments in names");
  }

  [[nodiscard]] std::unique_ptr<replay::Session> open(Output& out) {
    replay.options.session.waits = replay::SessionOptions::Waits::if_possible;
    replay.is_sure_to_name_kernel = true;
    auto session = replay.open();
    if (session->recording().may_have_kernel_addresses()) out.keep_private();
    return session;
  }

  template <class Found, class Write>
  [[nodiscard]] int deliver(Output& out, const Found& found, Write text, Write json, Write csv) const {
    const Format format = result.format();
    const output::WaitsStyle style{most_rows.value_or(format == Format::text ? 20 : 0), full_names};
    return cli::deliver(out, found.ledger, replay.strict, [&] {
      (format == Format::text ? text : format == Format::json ? json : csv)(out, found, style);
    });
  }
};

}  // namespace hodo::cli
