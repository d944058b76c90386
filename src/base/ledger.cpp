#include "base/ledger.hpp"

#include <algorithm>

#include "base/text/display.hpp"
#include "base/text/json_value.hpp"

namespace hodo {
namespace {

std::string fill_blank(std::string_view blank, const Finding::Facts& facts) {
  if (blank == "subject") return facts.subject;
  if (blank == "detail") return facts.detail;
  if (blank == "share") return percent_text(facts.count.value_or(0), facts.total.value_or(0));
  const std::uint64_t number = (blank.starts_with("count") ? facts.count : facts.total).value_or(0);
  const auto colon = blank.find(':');
  return colon == std::string_view::npos ? with_commas(number) : counted(number, blank.substr(colon + 1));
}

}  // namespace

Finding Finding::from_json(const JsonValue& warning) {
  return {
      warning["code"].text(),
      quoted,
      warning["remedy"].text(),
      {warning["subject"].text(), warning["count"].to_uint(), warning["total"].to_uint(), warning["message"].text()}};
}

std::string Finding::message() const {
  std::string text = origin.empty() ? "" : origin + ": ";
  std::string_view rest = wording.text();
  for (auto open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
    const auto close = rest.find('}', open);
    text.append(rest.substr(0, open)).append(fill_blank(rest.substr(open + 1, close - open - 1), facts));
    rest.remove_prefix(close + 1);
  }
  return text.append(rest);
}

void Ledger::add(Finding finding) {
  const auto is_same = [&](const Finding& known) {
    if (known.wording == finding.wording) return known == finding;
    // One of the two may have been saved and read back.
    return known.code == finding.code && known.message() == finding.message();
  };
  if (std::ranges::none_of(findings_, is_same)) findings_.push_back(std::move(finding));
}

void Ledger::merge(const Ledger& other) {
  for (const Finding& finding : other.findings_) add(finding);
}

const Finding* Ledger::find(std::string_view code) const {
  const auto found = std::ranges::find(findings_, code, &Finding::code);
  return found == findings_.end() ? nullptr : &*found;
}

std::vector<Warning> Ledger::warnings() const {
  std::vector<Warning> warnings;
  warnings.reserve(findings_.size());
  for (const Finding& finding : findings_) warnings.push_back({finding.code, finding.message(), finding.remedy});
  return warnings;
}

}  // namespace hodo
