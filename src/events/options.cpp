#include "events/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

enum class Takes { nothing, number, hex_number };

struct OptionRow {
  std::string_view word;
  Takes takes;
  std::string_view term;
  int shift = 0;  ///< Where the value goes within the term.
};

constexpr OptionRow option_rows[] = {
    // libpfm4 ("c=2") and Intel's metrics ("c2").
    {"c", Takes::number, "cmask"},
    {"cmask", Takes::number, "cmask"},
    {"e", Takes::number, "edge"},
    {"edge", Takes::number, "edge"},
    {"i", Takes::number, "inv"},
    {"inv", Takes::number, "inv"},
    {"t", Takes::number, "any"},
    {"eq", Takes::number, "eq"},
    {"ldlat", Takes::number, "ldlat"},
    {"intx", Takes::number, "in_tx"},
    {"intxcp", Takes::number, "in_tx_cp"},
    {"period", Takes::number, "period"},
    {"freq", Takes::number, "freq"},
    {"ocr_msr_val", Takes::number, "offcore_rsp"},
    {"filter1", Takes::number, "config1", 32},
    // LIKWID.
    {"edgedetect", Takes::nothing, "edge"},
    {"invert", Takes::nothing, "inv"},
    {"anythread", Takes::nothing, "any"},
    {"in_trans", Takes::nothing, "in_tx"},
    {"in_trans_aborted", Takes::nothing, "in_tx_cp"},
    {"threshold", Takes::hex_number, "cmask"},
    {"match0", Takes::hex_number, "offcore_rsp"},
    {"match1", Takes::hex_number, "offcore_rsp", 16},
    {"state", Takes::hex_number, "filter_state"},
    {"opcode", Takes::hex_number, "filter_opc"},
    {"nid", Takes::hex_number, "filter_nid"},
    {"tid", Takes::hex_number, "filter_tid"},
    {"config", Takes::hex_number, "event"},
    {"umask", Takes::hex_number, "umask"},
};

struct CounterRow {
  std::string_view pattern;
  bool is_core;
  std::string_view event_prefixes;
};

constexpr CounterRow counter_rows[] = {
    {"PMC[0-9]*", true},
    {"FIXC[0-9]", true},
    {"TMA[0-9]", true},
    {"MBOX[0-9]*", false, "M"},
    {"MDEV[0-9]*", false, "M"},
    {"CBOX[0-9]*", false, "CHA C CBO"},
    {"SBOX[0-9]*", false, "UPI Q S"},
    {"QBOX[0-9]*", false, "UPI Q"},
    {"BBOX[0-9]*", false, "H"},
    {"M2M[0-9]*", false, "M2M"},
    {"WBOX[0-9F]*", false, "P"},
    {"UBOX[0-9F]*", false, "U"},
    {"PWR[0-9]", false},
    {"TMP[0-9]", false},
    {"VTG[0-9]", false},
    {"DFC[0-9]*", false},
    {"CPMC[0-9]*", false},
    {"UPMC[0-9]*", false},
};

/// The value in "word=VALUE", "wordVALUE" or a bare "word"; nothing if `typed` is not this option.
std::optional<std::uint64_t> option_value(std::string_view typed, const OptionRow& row) {
  if (!typed.starts_with(row.word)) return std::nullopt;
  const auto rest = typed.substr(row.word.size());
  if (rest.empty()) return row.takes == Takes::hex_number ? std::nullopt : std::optional<std::uint64_t>{1};
  if (row.takes == Takes::hex_number) return rest.front() == '=' ? parse_hex(rest.substr(1)) : std::nullopt;
  if (rest.front() == '=') return parse_unsigned(rest.substr(1));
  return row.word.size() <= 2 ? parse_unsigned(rest) : std::nullopt;
}

/// Two options may fill parts of one term.
void add_term_bits(std::vector<Term>& terms, std::string_view name, std::uint64_t bits) {
  const auto earlier = std::find_if(terms.begin(), terms.end(), [&](const Term& term) { return term.name == name; });
  if (name == "offcore_rsp" && earlier != terms.end()) {
    earlier->value = fmt::format("{:#x}", bits | parse_unsigned(*earlier->value).value_or(0));
  } else {
    terms.push_back({std::string{name}, fmt::format("{:#x}", bits)});
  }
}

}  // namespace

bool Modifiers::add(std::string_view letters) {
  Modifiers next = *this;
  for (const char letter : letters) {
    switch (letter) {
      case 'u': next.user = true; break;
      case 'k': next.kernel = true; break;
      case 'h': next.hypervisor = true; break;
      case 'G': next.guest = true; break;
      case 'H': next.host = true; break;
      case 'I': next.not_idle = true; break;
      case 'p': ++next.precision; break;
      case 'P': next.most_precise = true; break;
      case 'S': next.sample_read = true; break;
      case 'D': next.pinned = true; break;
      case 'W': next.weak = true; break;
      case 'e': next.exclusive = true; break;
      default: return false;
    }
  }
  if (next.precision > 3) return false;
  *this = next;
  return true;
}

void Modifiers::apply(EncodedEvent& event) const {
  event.explicit_privilege = user || kernel || hypervisor;
  event.most_precise = most_precise;
  event.sample_read = sample_read;
  for (auto& encoding : event.encodings) {
    auto& attr = encoding.attr;
    if (event.explicit_privilege) {
      attr.exclude_user = !user;
      attr.exclude_kernel = !kernel;
      attr.exclude_hv = !hypervisor;
    }
    attr.exclude_guest = host && !guest;
    attr.exclude_host = guest && !host;
    attr.exclude_idle = not_idle;
    attr.precise_ip = static_cast<unsigned>(precision) & 3;
    attr.pinned = pinned;
    attr.exclusive = exclusive;
  }
}

std::optional<CounterName> CounterName::parse(std::string_view word) {
  const auto name = to_upper(word);
  if (name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != std::string::npos) return std::nullopt;
  for (const auto& row : counter_rows) {
    if (!matches_wildcard(row.pattern, name)) continue;
    CounterName counter{.is_core = row.is_core, .event_prefixes = row.event_prefixes};
    // In MBOX3C1 and MBOX3FIX the first number is the unit; in WBOX1 it is the register.
    const auto rest = std::string_view{name}.substr(row.pattern.find('['));
    const auto digits = rest.find_first_not_of("0123456789");
    if (!row.event_prefixes.empty() && digits != std::string_view::npos) {
      if (const auto unit = parse_unsigned(rest.substr(0, digits))) counter.unit = static_cast<unsigned>(*unit);
    }
    return counter;
  }
  return std::nullopt;
}

bool Options::add(std::string_view word, bool on_vendor_event) {
  if (!(on_vendor_event && word == "e") && modifiers.add(word)) return true;
  if (const auto name = CounterName::parse(word)) {
    counter = name;
    return true;
  }
  const auto lower = to_lower(word);
  for (const auto& row : option_rows) {
    const auto value = option_value(lower, row);
    if (!value || (row.shift > 0 && *value >> (64 - row.shift) != 0)) continue;
    add_term_bits(terms, row.term, *value << row.shift);
    if (row.word == "edgedetect") implies_threshold = true;
    return true;
  }
  if (lower.starts_with("u0x") && parse_hex(lower.substr(1))) {
    terms.push_back({"umask", lower.substr(1)});
  } else if (lower == "user" || lower == "u=1" || lower == "k=0") {
    modifiers.user = true;
  } else if (lower == "sup" || lower == "k=1" || lower == "u=0") {
    modifiers.kernel = true;
  } else if (lower == "kernel") {
    adds_kernel = true;
  } else if (lower == "one_unit") {
    one_unit = true;
  } else {
    // Intel's metrics mark how an event is grouped or summed, which changes nothing in its encoding.
    return lower == "perf_metrics" || lower == "percore";
  }
  return true;
}

}  // namespace hodo::events
