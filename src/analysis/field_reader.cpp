#include "analysis/field_reader.hpp"

#include <fmt/format.h>

#include <set>

#include "base/core/error.hpp"

namespace hodo::analysis {

using Kind = perfdata::TracepointField::Kind;

FieldReader::FieldReader(const replay::Session& session, const profile::SortKey& key)
    : by_event_(session.events().size()) {
  const perfdata::TracepointFormats formats{session.recording().header().feature(perfdata::feature::tracing_data)};
  const std::size_t dot = key.name.rfind('.');
  const std::string_view event_name = key.name.substr(0, dot == std::string_view::npos ? 0 : dot);
  std::set<std::string_view> names;
  bool is_found = false;
  for (const store::Event* event : session.events()) {
    if (event->attr.type != PERF_TYPE_TRACEPOINT) continue;
    for (const auto& field : fields_of(formats, event->attr.config)) {
      if (field.kind == Kind::other) continue;
      if (!field.name.starts_with("common_")) names.insert(field.name);
      if (field.name != key.name.substr(dot + 1) || !event->name.ends_with(event_name)) continue;
      by_event_[raw(event->id)] = field;
      is_found = true;
    }
  }
  if (is_found) return;
  if (names.empty()) static_cast<void>(profile::sort_key(key.name));
  throw UsageError{fmt::format("unknown sort key '{}'", key.name), "",
                   fmt::format("use one that 'hodo report --help' lists, or a field of the recording's tracepoints: {}",
                               fmt::join(names, ", "))};
}

std::uint64_t FieldReader::number(const store::Sample& sample) {
  const auto& field = by_event_[raw(sample.event->id)];
  if (!field || sample.fields == nullptr) return raw(values_.intern("N/A"));
  if (field->kind != Kind::number) return raw(values_.intern(field->text(sample.fields->raw)));
  const auto value = field->number(sample.fields->raw);
  if (!value) return raw(values_.intern("N/A"));
  std::array<char, 24> text{};
  const char* end = field->holds_address(*value) ? fmt::format_to(text.data(), "{:#x}", *value)
                    : field->is_signed           ? fmt::format_to(text.data(), "{}", static_cast<std::int64_t>(*value))
                                                 : fmt::format_to(text.data(), "{}", *value);
  return raw(values_.intern({text.data(), end}));
}

}  // namespace hodo::analysis
