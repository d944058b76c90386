#include "output/html/html_page.hpp"

#include "output/html/embedded_files.hpp"

namespace hodo::output {

void write_html_page(Output& out, std::string_view title, std::string_view subtitle, const Ledger& ledger,
                     const std::function<void(JsonWriter&)>& write_data) {
  auto rest = embedded_file("page.html");
  const auto copy_up_to = [&](std::string_view placeholder) {
    const auto at = rest.find(placeholder);
    out.append(rest.substr(0, at));
    rest.remove_prefix(at + placeholder.size());
  };

  copy_up_to("{{style}}");
  out.append(embedded_file("style.css"));
  copy_up_to("{{data}}");
  JsonWriter json{out};
  json.begin_result().field("title", title).field("subtitle", subtitle);
  write_data(json);
  json.end_result(ledger);
  copy_up_to("{{script}}");
  for (const auto* name : {"dom.js", "table.js", "tables.js", "address.js", "packed.js", "model.js", "flame.js",
                           "timeline.js", "profile.js", "counts.js", "main.js"}) {
    out.append(embedded_file(name));
  }
  out.append(rest);
}

}  // namespace hodo::output
