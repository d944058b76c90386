#include "base/text/json_writer.hpp"

#include <cmath>

#include "base/text/escape.hpp"

namespace hodo {

JsonWriter& JsonWriter::begin(char opener, char closer) {
  separate();
  out_.append(opener);
  closers_.push_back(closer);
  first_ = true;
  return *this;
}

JsonWriter& JsonWriter::end() {
  if (!first_ && closers_.size() <= line_depth_) {
    out_.append('\n');
    out_.fill(2 * (closers_.size() - 1));
  }
  out_.append(closers_.back());
  closers_.pop_back();
  first_ = false;
  return *this;
}

JsonWriter& JsonWriter::begin_result() { return begin_object().field("format_version", json_format_version); }

void JsonWriter::end_result(const Ledger& ledger) {
  warnings(ledger).end();
  out_.append('\n');
}

JsonWriter& JsonWriter::warnings(const Ledger& ledger) {
  begin_array("warnings");
  for (const Finding& finding : ledger.findings()) {
    const Finding::Facts& facts = finding.facts;
    begin_object().field("code", finding.code).field("message", finding.message()).field("remedy", finding.remedy);
    field("subject", facts.subject.empty() ? std::nullopt : std::optional{facts.subject});
    field("count", facts.count).field("total", facts.total).end();
  }
  return end();
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_.append(line_depth_ > 0 ? ": " : ":");
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  append_json_string(out_, text);
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  separate();
  out_.print("{}", number);
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  separate();
  out_.append(text);
  return *this;
}

void JsonWriter::separate() {
  if (std::exchange(after_key_, false) || closers_.empty()) return;
  const bool first = std::exchange(first_, false);
  if (!first) out_.append(',');
  if (closers_.size() <= line_depth_) {
    out_.append('\n');
    out_.fill(2 * closers_.size());
  } else if (!first && line_depth_ > 0) {
    out_.append(' ');
  }
}

}  // namespace hodo
