#include "output/counts/diagnosis.hpp"

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {

void write_diagnosis_text(Output& out, const counting::Diagnosis& diagnosis) {
  const kernel::HostFacts& host = diagnosis.host;
  out.print("{}\n{}: {} in {}\n", printable(diagnosis.kernel), printable(diagnosis.cpu), counted(diagnosis.cpus, "CPU"),
            counted(static_cast<std::uint64_t>(diagnosis.sockets), "socket"));
  out.print("kernel.perf_event_paranoid is {}; this user is {}\n\n",
            host.paranoid ? std::to_string(*host.paranoid) : "absent",
            host.privileged ? "privileged, so it does not apply" : "not privileged");
  constexpr std::size_t title_width = 27;
  constexpr std::size_t indent = 5 + title_width;
  for (const auto& capability : diagnosis.capabilities) {
    out.print("{:<5}{:<{}}", capability.available ? "yes" : "no", capability.title, title_width);
    append_wrapped(out, printable(capability.detail), indent, out.terminal_width());
    if (capability.remedy.empty()) continue;
    out.fill(indent);
    append_wrapped(out, "remedy: " + printable(capability.remedy), indent, out.terminal_width());
  }
}

void write_diagnosis_json(Output& out, const counting::Diagnosis& diagnosis) {
  JsonWriter json{out};
  json.begin_result().field("kernel", diagnosis.kernel).field("cpu", diagnosis.cpu);
  json.field("cpus", diagnosis.cpus).field("sockets", diagnosis.sockets);
  json.field("paranoid", diagnosis.host.paranoid).field("privileged", diagnosis.host.privileged);
  json.begin_array("pmus");
  for (const std::string& name : diagnosis.pmus) json.value(name);
  json.end().begin_array("capabilities");
  for (const auto& capability : diagnosis.capabilities) {
    json.begin_object().field("name", capability.name).field("available", capability.available);
    json.field("detail", capability.detail).field("remedy", capability.remedy).end();
  }
  json.end().end_result({});
}

void write_diagnosis_csv(Output& out, const counting::Diagnosis& diagnosis) {
  Table table{{{"name"}, {"available"}, {"detail"}, {"remedy"}}};
  for (const auto& capability : diagnosis.capabilities) {
    table.add_row({capability.name, capability.available ? "true" : "false", capability.detail, capability.remedy});
  }
  table.write_csv(out);
}

}  // namespace hodo::output
