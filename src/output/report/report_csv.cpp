#include "base/text/escape.hpp"
#include "output/report/report.hpp"

namespace hodo::output {

void write_report_csv(Output& out, const profile::Rows& rows, const ReportStyle& style) {
  const auto& keys = rows.options().keys;
  out.append("event");
  for (const auto* key : keys) out.print(",{}", key->name);
  out.append(",samples,period,children_period,unit,percent,percent_error\n");
  for (std::size_t event = 0; event < rows.profile().events.size(); ++event) {
    const ShownRows shown{rows, event, style};
    for (const auto& row : shown.rows) {
      append_csv_field(out, shown.event.name);
      for (std::size_t key = 0; key < keys.size(); ++key) {
        out.append(',');
        append_csv_field(out, rows.profile()[rows.value(row, key)]);
      }
      out.print(",{},{},", row.self.samples, row.self.period);
      if (shown.children) out.decimal(row.children_period);
      out.print(",{},{:.4f},{:.4f}\n", shown.event.counts_nanoseconds ? "ns" : "events",
                100 * shown.share(row.self.period), 100 * shown.error(row));
      out.spill();
    }
  }
}

}  // namespace hodo::output
