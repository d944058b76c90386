#include "pt/filters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::pt {
namespace {

/// A START or a SIZE as typed.
struct FilterOperand {
  std::optional<std::uint64_t> number;
  std::string_view symbol;
  std::optional<std::uint64_t> nth;  ///< Among namesakes, from 1; 0 is the global one.
};

class FilterParser {
 public:
  FilterParser(std::string_view text, const FilterSymbolLookup& lookup) : text_{text}, rest_{text}, lookup_{lookup} {}

  std::vector<AddressFilter> parse() {
    std::vector<AddressFilter> filters;
    for (skip(separators); !rest_.empty(); skip(separators)) filters.push_back(parse_one());
    return filters;
  }

 private:
  static constexpr std::string_view spaces = " \t\r\n";
  static constexpr std::string_view separators = " \t\r\n,";

  AddressFilter parse_one() {
    const std::string action = to_lower(take_word(separators));
    if (action == "start") fail("Intel PT has no 'start' filter", "use 'filter' with the range to trace");
    if (action != "filter" && action != "stop" && action != "tracestop") {
      fail(fmt::format("'{}' is not 'filter' or 'tracestop'", action));
    }
    const FilterOperand start = take_operand();
    const std::optional<FilterOperand> size = take('/') ? std::optional{take_operand()} : std::nullopt;
    AddressFilter filter{.stops = action != "filter"};
    if (take('@')) {
      filter.file = take_word(separators);
      if (filter.file.empty()) fail("no file follows the '@'");
    }

    const FilterSymbol first = resolve(start, filter.file);
    filter.start = first.start;
    filter.size = first.size;
    if (size && size->number) {
      filter.size = *size->number;
    } else if (size) {
      const FilterSymbol last = resolve(*size, filter.file);
      if (last.start < first.start) fail(fmt::format("'{}' comes before the start of the range", size->symbol));
      filter.size = last.start + last.size - first.start;
    }
    if (filter.size == 0) fail("the range has no size", "give one, as in 'filter 0x1000/0x80@FILE'");
    return filter;
  }

  FilterOperand take_operand() {
    skip(spaces);
    if (rest_.empty()) fail("an address or a symbol is missing");
    if (rest_.front() >= '0' && rest_.front() <= '9') return {.number = take_number()};
    FilterOperand operand{.symbol = take_word(separators)};
    if (!take('#')) return operand;
    operand.nth = take('g') || take('G') ? 0 : take_number();
    return operand;
  }

  std::uint64_t take_number() {
    const std::string_view word = take_word(" \t\r\n,/@");
    const auto number = parse_unsigned(word);
    if (!number) fail(fmt::format("'{}' is not a number", word));
    return *number;
  }

  [[nodiscard]] FilterSymbol resolve(const FilterOperand& operand, const std::string& file) const {
    if (operand.number) return {.start = *operand.number};
    if (!lookup_) fail(fmt::format("'{}' is not a number", operand.symbol));
    std::vector<FilterSymbol> symbols = lookup_(file, operand.symbol);
    const std::string_view where = file.empty() ? std::string_view{"the kernel"} : file;
    if (symbols.empty()) {
      fail(fmt::format("there is no symbol '{}' in {}", operand.symbol, where),
           "a symbol needs spaces around it, as in 'filter main @ ./program'");
    }
    if (operand.nth == 0U) std::erase_if(symbols, [](const FilterSymbol& symbol) { return !symbol.global; });
    const std::uint64_t nth = std::max<std::uint64_t>(operand.nth.value_or(1), 1);
    if (nth > symbols.size() || (!operand.nth && symbols.size() > 1)) {
      fail(fmt::format("{} has {} such symbols called '{}'", where, symbols.size(), operand.symbol),
           fmt::format("write '{0} #1' for the first, or '{0} #g' for the global one", operand.symbol));
    }
    return symbols[nth - 1];
  }

  void skip(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  bool take(char character) {
    skip(spaces);
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_word(std::string_view ends) {
    skip(spaces);
    const std::string_view word = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(word.size());
    return word;
  }

  [[noreturn]] void fail(const std::string& cause,
                         std::string remedy = "write 'filter|tracestop START [/ SIZE] [@ FILE]'") const {
    throw Error{fmt::format("cannot use the address filter '{}'", text_), cause, std::move(remedy)};
  }

  std::string_view text_;
  std::string_view rest_;
  const FilterSymbolLookup& lookup_;
};

}  // namespace

std::vector<AddressFilter> parse_filters(std::string_view text, const FilterSymbolLookup& lookup) {
  return FilterParser{text, lookup}.parse();
}

std::string format_filters(const std::vector<AddressFilter>& filters) {
  std::string text;
  for (const AddressFilter& filter : filters) {
    text += fmt::format("{}{} {:#x}/{:#x}{}{}", text.empty() ? "" : ",", filter.stops ? "stop" : "filter", filter.start,
                        filter.size, filter.file.empty() ? "" : "@", filter.file);
  }
  return text;
}

bool is_filtered_out(const std::vector<AddressFilter>& filters, std::string_view file, std::uint64_t offset) {
  bool has_range = false;
  bool in_range = false;
  for (const AddressFilter& filter : filters) {
    const bool hit = filter.file == file && offset - filter.start < filter.size;
    if (filter.stops && hit) return true;
    has_range = has_range || !filter.stops;
    in_range = in_range || hit;
  }
  return has_range && !in_range;
}

}  // namespace hodo::pt
