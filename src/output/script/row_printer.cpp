#include "output/script/row_printer.hpp"

#include "base/text/escape.hpp"

namespace hodo::output::script {

RowPrinter::RowPrinter(const perfdata::Header& header, std::span<const perfdata::Event* const> events, bool is_json)
    : is_json_{is_json}, regions_{header.region_names()}, formats_{header.feature(perfdata::feature::tracing_data)} {
  for (const perfdata::Event* event : events) {
    event_names_.push_back(event->unique_name());
    fields_.push_back(own_fields_of(formats_, event->attr));
  }
}

void RowPrinter::append_number(std::string_view json_start, std::int64_t number, bool is_known) {
  begin_field(json_start);
  is_known ? out_->decimal(number) : out_->append(is_json_ ? "null" : "");
}

void RowPrinter::append_text(std::string_view text) {
  const auto [entry, is_new] = escaped_.try_emplace(text.data());
  if (is_new) {
    scratch_.clear();
    is_json_ ? append_json_string(scratch_, text) : append_csv_field(scratch_, text);
    entry->second = scratch_.view();
  }
  out_->append(entry->second);
}

/// Outermost first.
void RowPrinter::append_stack(const store::Sample& sample) {
  scratch_.clear();
  bool is_first = true;
  const auto append_name = [&](const std::string& name) {
    if (!std::exchange(is_first, false)) is_json_ ? out_->append(',') : scratch_.append(';');
    is_json_ ? append_text(name) : scratch_.append(name);
  };
  begin_field(R"(,"stack":[)");
  for (auto frame = sample.stack.rbegin(); frame != sample.stack.rend(); ++frame) {
    append_name(frame->location->function->name);
    const auto inlined = frame->location->inlined;
    for (auto call = inlined.rbegin(); call != inlined.rend(); ++call) append_name(call->function->name);
  }
  is_json_ ? out_->append(']') : append_csv_field(*out_, scratch_.view());
}

void RowPrinter::append_fields(const store::Sample& sample) {
  const auto& fields = fields_[raw(sample.event->id)];
  if (fields.empty() || sample.fields == nullptr || sample.count == 0) return;
  for (const perfdata::TracepointField& field : fields) {
    out_->append(&field == fields.data() ? R"(,"fields":{)" : ",");
    append_text(field.name);
    out_->append(':');
    const auto number = field.number(sample.fields->raw);
    if (field.kind != perfdata::TracepointField::Kind::number) {
      append_json_string(*out_, field.text(sample.fields->raw));
    } else if (!number) {
      out_->append("null");
    } else if (field.holds_address(*number)) {
      out_->append(R"("0x)");
      out_->hex(*number);
      out_->append('"');
    } else {
      field.is_signed ? out_->decimal(static_cast<std::int64_t>(*number)) : out_->decimal(*number);
    }
  }
  out_->append('}');
}

void RowPrinter::add(const store::Sample& sample) {
  if (is_json_) out_->append(R"({"event":)");
  append_text(event_names_[raw(sample.event->id)]);
  append_number(R"(,"time_ns":)", static_cast<std::int64_t>(raw(sample.time)), sample.event->has(PERF_SAMPLE_TIME));
  append_number(R"(,"pid":)", raw(sample.pid), sample.pid != no_pid);
  append_number(R"(,"tid":)", raw(sample.tid), sample.tid != no_tid);
  append_number(R"(,"cpu":)", raw(sample.cpu), sample.cpu != no_cpu);
  begin_field(R"(,"comm":)");
  append_text(sample.comm->name);
  begin_field(R"(,"period":)");
  out_->decimal(sample.period);
  begin_field(R"(,"region":)");
  sample.region == 0
      ? out_->append(is_json_ ? "null" : "")
      : append_text(sample.region < regions_.size() ? regions_[sample.region] : store::unknown_region_name);
  const store::Location& location = *(sample.stack.empty() ? sample.leaf : sample.stack.front()).location;
  begin_field(R"(,"symbol":)");
  append_text(location.function->name);
  begin_field(R"(,"dso":)");
  append_text(location.module().name);
  append_stack(sample);
  if (is_json_) append_fields(sample);
  out_->append(is_json_ ? "}\n" : "\n");
}

}  // namespace hodo::output::script
