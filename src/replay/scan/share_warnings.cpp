#include "replay/scan/share_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "symbols/names.hpp"

namespace hodo::replay {
namespace {

/// Unnamed samples and cut stacks below this share are figures in `hodo check`, and no warning.
constexpr std::uint64_t notable_percent = 1;

struct EventShare {
  std::size_t event = 0;
  std::uint64_t part = 0;
  std::uint64_t whole = 0;
};

/// `share_of(event)` gives its part and its whole.
template <class ShareOf>
EventShare worst_share(const store::Account& account, ShareOf share_of) {
  EventShare worst;
  for (std::size_t event = 0; event < account.events.size(); ++event) {
    const auto [part, whole] = share_of(event);
    if (whole > 0 && (worst.whole == 0 || Uint128{part} * worst.whole > Uint128{worst.part} * whole))
      worst = {event, part, whole};
  }
  return worst;
}

/// Says which event a share is of, where there is a choice.
std::string in_event(const store::Account& account, std::size_t event) {
  const auto has_samples = [](const store::EventTotals& totals) { return totals.read.samples > 0; };
  if (std::ranges::count_if(account.events, has_samples) < 2) return "";
  const perfdata::Event& named = account.events[event].event;
  return named.serves_waits ? " (of the waits)" : fmt::format(" (of {})", named.name);
}

/// `modules` have one cause, and the heaviest comes first.
void warn_of_unresolved(const store::Account& account, std::span<const store::Unresolved* const> modules,
                        Ledger& ledger) {
  constexpr std::size_t most_named = 5;
  const auto samples_in = [](const store::Unresolved* module, std::size_t event) {
    return event < module->samples_by_event.size() ? module->samples_by_event[event] : 0;
  };
  const auto [event, samples, whole] = worst_share(account, [&](std::size_t index) {
    std::uint64_t part = 0;
    for (const auto* module : modules) part += samples_in(module, index);
    const store::EventTotals& totals = account.events[index];
    return std::pair{part, totals.event.is_wait || totals.event.serves_waits ? 0 : totals.read.samples};
  });
  const store::Unresolved& first = *modules.front();
  if (!first.was_replaced && !exceeds(samples, whole, notable_percent)) return;
  std::vector<std::string_view> paths;
  std::vector<std::string> shares;
  for (const auto* module : modules.first(std::min(modules.size(), most_named))) {
    paths.emplace_back(module->path);
    shares.push_back(fmt::format("{} ({})", module->path, percent_text(samples_in(module, event), whole)));
  }
  if (modules.size() > most_named) shares.push_back(fmt::format("and {} more", modules.size() - most_named));
  Finding finding{first.was_replaced ? "build-id-mismatch" : "unresolved",
                  "{share} of samples have no name because {detail}: {subject} ({share})",
                  std::string{first.remedy},
                  {fmt::format("{}", fmt::join(paths, ", ")), samples, whole, std::string{first.cause}}};
  if (const std::string which = in_event(account, event); modules.size() > 1 || !which.empty()) {
    finding.wording = "{share} of samples have no name because {detail}";
    finding.facts.detail += fmt::format(": {}{}", fmt::join(shares, ", "), which);
  }
  ledger.add(std::move(finding));
}

std::string remedy_for_stacks(store::StackEnd end, const store::StackCounts& counts, const perfdata::Event& event) {
  using enum store::StackEnd;
  const std::uint64_t half_of_cut = (counts.all() - counts.ends[raw(whole)]) / 2;
  if (end == no_frame_pointer || end == unnamed_root || end == no_unwind_data) {
    if (counts.cut_in_generated_code > half_of_cut)
      return "record with -g, and start a Java with -XX:+PreserveFramePointer, as 'hodo record -g java ...' does";
    if (counts.cut_in_python > half_of_cut && !event.has(PERF_SAMPLE_STACK_USER))
      return "for Python, record with --unwind --call-graph dwarf,32768";
  }
  constexpr std::uint32_t largest_copy = 65528;
  if (end == copy_too_short && event.attr.sample_stack_user >= largest_copy)
    return "no copy can be larger; build with -fno-omit-frame-pointer, and record with --unwind, which goes on by "
           "those";
  return std::string{text_of(end).remedy};
}

void warn_of_stacks(const store::Account& account, Ledger& ledger) {
  const auto worst = [&](auto part_of) {
    return worst_share(account, [&](std::size_t event) {
      const auto counts = event < account.tally.stacks.size() ? account.tally.stacks[event] : store::StackCounts{};
      return std::pair{part_of(counts), counts.all()};
    });
  };
  for (std::size_t end = 1; end < store::stack_end_count; ++end) {
    const auto [event, part, whole] = worst([&](const store::StackCounts& counts) { return counts.ends[end]; });
    // Every process starts, and leaves libc, without frame pointers.
    const auto kind = id_at<store::StackEnd>(end);
    const bool expected = kind == store::StackEnd::no_frame_pointer || kind == store::StackEnd::unnamed_root;
    if (!exceeds(part, whole, expected ? 10 * notable_percent : notable_percent)) continue;
    const auto& text = text_of(kind);
    ledger.add({"truncated-stacks",
                "{share} of stacks are truncated, and stand under a marked root, because {detail}",
                remedy_for_stacks(kind, account.tally.stacks[event], account.events[event].event),
                {std::string{text.key}, part, whole, std::string{text.cause} + in_event(account, event)}});
  }
  const auto [event, part, whole] = worst([](const store::StackCounts& counts) { return counts.inferred; });
  if (!exceeds(part, whole, notable_percent)) return;
  ledger.add({"inferred-frames",
              "{share} of stacks have frames inferred from frame pointers, where code has no unwind data{detail}",
              "this is usual for generated code and stripped Go; if a binary is missing, name its place with --symfs",
              {.count = part, .total = whole, .detail = in_event(account, event)}});
}

void warn_of_folding(const store::Account& account, Ledger& ledger) {
  for (const auto& [function, samples] : account.tally.folded_samples) {
    const auto& [event, name, other] = function;
    const store::EventTotals& totals = account.events[event];
    if (totals.event.is_wait || !exceeds(samples, totals.read.samples, 2 * notable_percent)) continue;
    ledger.add({"folded-functions",
                "'{subject}', with {share} of samples, is one of several names for the same code, such as '{detail}'",
                "their callers may show which ran; in C and C++, build with -fno-ipa-icf and link without --icf",
                {std::string{name}, samples, totals.read.samples, symbols::demangle(other)}});
  }
}

void warn_of_book(const store::Account& account, const store::Book& book, Ledger& ledger) {
  const std::string& name = account.events[raw(book.event)].event.name;
  if (!book.detached.empty()) {
    ledger.add({"counters-detached",
                "the kernel took the events off {subject}, and so off all that it started: it is set-id or unreadable",
                "run hodo as that program's owner or as root, or make the program readable",
                {book.detached}});
  }
  if (!book.is_doubtful) return;
  if (!book.is_shown) {
    return ledger.add({"oversampled",
                       "the samples of '{subject}' stand for {share} more than was counted, so their periods are wrong",
                       "record with a fixed period (-c)",
                       {name, book.sampled - book.measured, book.measured}});
  }
  const auto worst = std::ranges::max_element(book.commands, {}, &store::Book::Command::missing);
  std::string detail = fmt::format(", most of all in '{}'", worst->name);
  const bool blames_short_threads =
      book.at_thread_ends > (book.missing() - book.in_kernel) / 4 && book.detached.empty();
  if (book.short_threads > 1)
    detail += fmt::format("; {} ended before any sample", counted(book.short_threads, "thread"));
  ledger.add({"unsampled",
              "{share} of '{subject}' is in no sample, and is shown as [unsampled]{detail}",
              blames_short_threads && !book.seeks_short_threads
                  ? "to see the functions of short threads and processes, record with --short-threads"
                  : "'hodo check' gives the share of each command, and any loss or throttling; a "
                    "thread that often sleeps needs a higher rate (-F)",
              {name, book.missing() - book.in_kernel, book.measured, detail}});
}

}  // namespace

void warn_of_shares(const store::Account& account, Ledger& ledger) {
  if (account.skipped_samples) return;
  for (const store::Book& book : account.books) warn_of_book(account, book, ledger);
  std::vector<const store::Unresolved*> modules;
  for (const store::Unresolved& entry : account.unresolved) modules.push_back(&entry);
  for (auto first = modules.begin(); first != modules.end();) {
    const auto has_same_cause = [cause = (*first)->cause](const auto* entry) { return entry->cause == cause; };
    const auto last = std::stable_partition(first, modules.end(), has_same_cause);
    warn_of_unresolved(account, {std::exchange(first, last), last}, ledger);
  }
  warn_of_folding(account, ledger);
  warn_of_stacks(account, ledger);
}

}  // namespace hodo::replay
