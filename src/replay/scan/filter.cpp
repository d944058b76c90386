#include "replay/scan/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "store/event_roles.hpp"
#include "symbols/names.hpp"

namespace hodo::replay {
namespace {

/// Exact, where a double would round the nanoseconds away.
std::optional<Timestamp> parse_seconds(std::string_view text, Timestamp if_empty) {
  if (text.empty()) return if_empty;
  const auto point = std::min(text.find('.'), text.size());
  std::string digits{text.substr(std::min(point + 1, text.size()))};
  if (digits.size() > 9) return std::nullopt;
  digits.resize(9, '0');
  const auto nanoseconds = parse_unsigned(std::string{text.substr(0, point)} + digits);
  return nanoseconds ? std::optional{Timestamp{*nanoseconds}} : std::nullopt;
}

std::optional<double> parse_share(std::string_view text) {
  const auto percent = text.ends_with('%') ? parse_double(text.substr(0, text.size() - 1)) : std::nullopt;
  return percent && *percent >= 0 && *percent <= 100 ? std::optional{*percent / 100} : std::nullopt;
}

std::optional<TimeRange> parse_percent_range(std::string_view text, const perfdata::Index& index) {
  const auto mark = std::min(text.find_first_of("/-"), text.size());
  auto from = parse_share(text.substr(0, mark));
  std::optional<double> to;
  if (text.substr(mark).starts_with('-')) {
    to = parse_share(text.substr(mark + 1));
  } else if (const auto nth = mark == text.size() ? 1 : parse_unsigned(text.substr(mark + 1)).value_or(0);
             from && nth > 0) {
    to = *from * static_cast<double>(nth);
    from = *to - *from;
  }
  if (!from || !to || *from >= *to || *to > 1.0001) return std::nullopt;
  const auto at = [&](double share) {
    const std::uint64_t span = index.last_sample_time - index.first_sample_time;
    return index.first_sample_time +
           static_cast<std::uint64_t>(Uint128{span} * static_cast<std::uint64_t>(std::round(share * 1e9)) /
                                      1'000'000'000);
  };
  // Neighbouring slices share no sample.
  return TimeRange{at(*from), *to > 0.99999 ? index.last_sample_time : at(*to) - 1U};
}

std::optional<TimeRange> parse_seconds_range(std::string_view text) {
  const auto comma = std::min(text.find(','), text.size());
  const auto from = parse_seconds(text.substr(0, comma), {});
  const auto to = parse_seconds(text.substr(std::min(comma + 1, text.size())), Timestamp{UINT64_MAX});
  return from && to && *from <= *to ? std::optional{TimeRange{*from, *to}} : std::nullopt;
}

/// Each text itself, and its parts. Commas inside brackets belong to a C++ name.
std::vector<std::string> names_in(const std::vector<std::string>& texts) {
  std::vector<std::string> names = texts;
  for (const std::string& text : texts) {
    names.emplace_back();
    int depth = 0;
    for (const char c : text) {
      depth += (c == '(' || c == '<' ? 1 : 0) - (depth > 0 && (c == ')' || c == '>') ? 1 : 0);
      if (c == ',' && depth == 0) {
        names.emplace_back();
      } else if (c != ' ' || !names.back().empty()) {
        names.back() += c;
      }
    }
  }
  return names;
}

/// A name may hold commas itself, so the longest one that the recording has is taken each time.
void add_region_numbers(std::string_view text, const perfdata::Recording& recording,
                        std::vector<std::uint32_t>& numbers) {
  auto names = recording.header().region_names();
  names.push_back(store::unknown_region_name);
  do {
    std::optional<std::size_t> best;
    for (std::size_t number = 0; number < names.size(); ++number) {
      const std::string_view name = names[number];
      const bool fits = text.starts_with(name) && (text.size() == name.size() || text[name.size()] == ',');
      if (fits && (!best || name.size() > names[*best].size())) best = number;
    }
    if (!best) {
      throw Error{fmt::format("'{}' has no sample in a region '{}'", recording.name(), text.substr(0, text.find(','))),
                  "", "see its regions with 'hodo report --sort region'"};
    }
    numbers.push_back(static_cast<std::uint32_t>(*best));
    if (names[*best] == store::unknown_region_name) numbers.push_back(store::unknown_region);
    text.remove_prefix(std::min(text.find_first_not_of(", ", names[*best].size()), text.size()));
  } while (!text.empty());
}

std::vector<bool> events_named(const std::string& typed, const perfdata::Recording& recording,
                               std::span<const Event* const> events) {
  const bool exact = std::ranges::any_of(events, [&](const Event* event) { return event->unique_name() == typed; });
  const auto roles = store::event_roles(events, recording.header());
  std::vector<bool> wanted;
  std::vector<std::string> names;
  for (const Event* event : events) {
    const std::string name = event->unique_name();
    const auto leader = roles[wanted.size()].companion_of;
    const auto is_meant = [&](const std::string& known) {
      return known == typed || (!exact && (known.starts_with(typed + ":") || known.starts_with(typed + "/")));
    };
    wanted.push_back(typed.empty() || (leader && wanted[*leader]) || is_meant(name) ||
                     (!exact && is_meant(event->name_on_any_core())));
    names.emplace_back(name);
  }
  if (!typed.empty() && std::ranges::find(wanted, true) == wanted.end()) {
    throw Error{fmt::format("'{}' has no event '{}'", recording.name(), typed), "",
                fmt::format("choose one of: {}", fmt::join(names, ", "))};
  }
  return wanted;
}

template <class T, class Value>
bool listed_or_any(const std::vector<T>& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

}  // namespace

std::string FilterOptions::as_flags() const {
  std::vector<std::string> flags;
  const auto add = [&](std::string_view flag, const auto& values) {
    if (!values.empty()) flags.push_back(fmt::format("{} {}", flag, fmt::join(values, ",")));
  };
  add("--comms", comms);
  add("--dsos", dsos);
  add("--symbols", symbols);
  add("--region", regions);
  add("--pid", pids);
  add("--tid", tids);
  add("--cpu", cpus);
  if (!time.empty()) flags.push_back("--time " + time);
  return fmt::format("{}", fmt::join(flags, " "));
}

Filter::Filter(FilterOptions options, const perfdata::Recording& recording, std::span<const Event* const> events)
    : options_{std::move(options)},
      accepts_all_{options_.empty()},
      events_{events_named(options_.event, recording, events)} {
  const bool in_percent = options_.time.find('%') != std::string::npos;
  for (const auto text : split(options_.time, in_percent ? ", " : " ")) {
    const auto range = in_percent ? parse_percent_range(text, recording.index()) : parse_seconds_range(text);
    if (!range) {
      throw UsageError{fmt::format("bad time range '{}'", text), "",
                       "give START,STOP in seconds as 'hodo script' prints them, or a part such as 0%-50% or 10%/2"};
    }
    times_.push_back(*range);
  }
  times_ = joined(std::move(times_));
  if (!times_.empty() && std::ranges::any_of(events, [&](const Event* event) {
        return accepts(*event) && event->is_perfs_off_cpu && !event->embeds_wait();
      })) {
    throw Error{fmt::format("cannot choose a time in '{}'", recording.name()),
                "perf has summed its waits over the whole run",
                "choose the event of its samples with -e, or record with 'hodo record --off-cpu'"};
  }
  for (const auto& text : options_.regions) add_region_numbers(text, recording, regions_);
  for (auto* texts : {&options_.comms, &options_.dsos, &options_.symbols}) *texts = names_in(*texts);
}

bool Filter::overlaps(Timestamp start, Timestamp end) const {
  return times_.empty() || std::any_of(times_.begin(), times_.end(),
                                       [&](auto& range) { return range.first <= end && start <= range.second; });
}

bool Filter::accepts_ids(Pid pid, Tid tid) const {
  return listed_or_any(options_.pids, raw(pid)) && listed_or_any(options_.tids, raw(tid));
}

template <class Decide>
bool Filter::remembered(std::vector<Verdict>& verdicts, std::size_t id, Decide decide) {
  if (id >= verdicts.size()) verdicts.resize(2 * id + 1);
  if (verdicts[id] == Verdict::unknown) verdicts[id] = decide() ? Verdict::yes : Verdict::no;
  return verdicts[id] == Verdict::yes;
}

bool Filter::accepts_at_any_time(const Sample& sample) {
  return accepts_ids(sample.pid, sample.tid) && listed_or_any(options_.cpus, raw(sample.cpu)) &&
         listed_or_any(regions_, sample.region) &&
         remembered(by_comm_, raw(sample.comm->id), [&] { return listed_or_any(options_.comms, sample.comm->name); });
}

bool Filter::accepts(const Function& function) {
  return accepts_all_functions() ||
         remembered(by_function_, raw(function.id), [&] { return accepts(function.name, *function.module); });
}

bool Filter::accepts(const std::string& function, const Module& module) const {
  const auto names_it = [&](const std::string& typed) { return symbols::is_named_or_clone(function, typed); };
  return (listed_or_any(options_.dsos, module.name) || listed_or_any(options_.dsos, module.path)) &&
         (options_.symbols.empty() || std::ranges::any_of(options_.symbols, names_it));
}

bool Filter::accepts(const store::Gap& gap) const {
  return accepts_ids(gap.pid, gap.tid) && listed_or_any(options_.cpus, raw(gap.cpu)) && overlaps(gap.time, gap.time);
}

bool Filter::accepts(const store::CallingThread& thread, Timestamp start, Timestamp end, std::uint32_t region) const {
  return accepts_ids(thread.pid, thread.tid) && listed_or_any(options_.comms, thread.comm->name) &&
         listed_or_any(regions_, region) && overlaps(start, end);
}

}  // namespace hodo::replay
