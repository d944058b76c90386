#include "replay/scan/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "perfdata/losses.hpp"
#include "replay/scan/share_warnings.hpp"

namespace hodo::replay {
namespace {

using perfdata::Event;
using perfdata::Recording;
using store::Account;
using store::Tally;

constexpr std::uint64_t enough_samples = 100;
constexpr std::uint64_t perfs_loss_percent = 5;

void warn_of_file(const Recording& recording, Ledger& ledger) {
  if (recording.unfinished()) {
    ledger.add({"unfinished", "the recording is partial: its recorder was killed, ran out of space or is still running",
                "all whole records were read; for the rest, record again and stop with Ctrl-C or SIGTERM"});
  }
  if (const auto& damage = recording.damage(); !damage.empty()) {
    const auto first =
        std::min_element(damage.begin(), damage.end(), [](auto& a, auto& b) { return a.offset < b.offset; });
    const auto others = damage.size() > 1 ? fmt::format(", and at {}", counted(damage.size() - 1, "more place")) : "";
    ledger.add({"damaged",
                "the result is partial: reading '{subject}' stopped at {detail}",
                "all whole records were read; for the rest, copy or record the file again",
                {.subject = recording.name(),
                 .count = damage.size(),
                 .detail = fmt::format("byte {}, where {}{}", first->offset, first->cause, others)}});
  }
}

void warn_of_crash(const Recording& recording, Ledger& ledger) {
  const auto status = parse_unsigned(recording.header().metadata_value("exit_status").value_or(""));
  for (const int signal : {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV}) {
    if (status != 128 + signal) continue;
    ledger.add({"command-signalled",
                "the recorded command died of SIG{detail}, so it may have done only part of its work",
                "find out why it died, and record it again",
                {.detail = ::sigabbrev_np(signal)}});
  }
}

void warn_of_unknown_parts(const Recording& recording, const Account& account, Ledger& ledger) {
  if (account.unknown_records > 0) {
    std::vector<std::uint32_t> types;
    for (const auto& [type, count] : recording.index().unknown_counts) {
      if (types.size() < 12) types.push_back(type);
    }
    ledger.add({"unknown-records",
                "skipped {count:record} of unknown type ({detail}); another or a newer tool wrote them",
                "samples are not affected; a newer hodo may understand them",
                {.count = account.unknown_records,
                 .total = account.total_records,
                 .detail = fmt::format("{}", fmt::join(types, ", "))}});
  }
  for (const std::uint32_t type : perfdata::unused_record_types) {
    const std::uint64_t count = recording.index().count(type);
    if (count == 0) continue;
    ledger.add({"unused-records",
                "{count:record} of type {subject} are not used, so what they tell of is missing",
                "read this file with perf",
                {.subject = std::string{perfdata::record_name(type)}, .count = count, .total = account.total_records}});
  }
  for (const Event& event : recording.events().all()) {
    if (event.attr.sample_type >> perfdata::known_sample_fields == 0) continue;
    ledger.add({"unknown-fields",
                "the samples of '{subject}' have fields of an unknown kind, so those after their stacks may be misread",
                "a newer hodo may understand them",
                {event.name}});
  }
  std::vector<unsigned> sections;
  for (const auto& [bit, content] : recording.header().features) {
    // From 128 on are other tools' private sections, which hold nothing that a profile needs.
    if (bit > perfdata::feature::last_of_perf && bit < 128) sections.push_back(bit);
  }
  if (!sections.empty()) {
    ledger.add({"unknown-sections",
                "skipped header sections of unknown type ({detail})",
                "samples are not affected; a newer hodo may understand them",
                {.count = sections.size(), .detail = fmt::format("{}", fmt::join(sections, ", "))}});
  }
}

void warn_of_loss(const Recording& recording, const Account& account, Ledger& ledger) {
  const auto& index = recording.index();
  std::uint64_t kept = index.count(PERF_RECORD_SAMPLE);
  for (const auto& totals : account.events) kept -= totals.event.serves_waits ? std::min(kept, totals.read.samples) : 0;
  const bool was_full = index.count(PERF_RECORD_LOST) > 0;
  if (account.lost > 0 && (was_full || exceeds(account.lost, kept + account.lost, perfs_loss_percent)))
    ledger.add(perfdata::lost_samples_finding(account.lost, kept, was_full));
  if (account.lost_others > 0) ledger.add(perfdata::lost_records_finding(account.lost_others));
  if (const auto throttles = index.count(PERF_RECORD_THROTTLE); throttles > 0) {
    ledger.add({"throttled",
                "the kernel throttled sampling {count:time}, for {detail} in all, and took no samples then",
                "lower the rate (-F, -c), or raise kernel.perf_event_max_sample_rate",
                {.count = throttles, .detail = duration_text(static_cast<double>(account.throttled_ns))}});
  }
}

void warn_of_counts(const Recording& recording, const Account& account, Ledger& ledger) {
  const auto& index = recording.index();
  const std::uint64_t samples = index.count(PERF_RECORD_SAMPLE);
  const std::uint64_t buffers = index.count(PERF_RECORD_AUX);
  const auto warn = [&](const char* code, std::uint64_t count, std::optional<std::uint64_t> total, Wording wording,
                        const char* remedy) {
    if (count > 0) ledger.add({code, wording, remedy, {.count = count, .total = total}});
  };
  const Tally& tally = account.tally;
  warn("aux-lost", account.aux_truncated, buffers, "{count} of {total:trace buffer} filled up, and trace was lost",
       "record with a larger AUX area (-m ,SIZE), an address filter or snapshots");
  warn("aux-partial", account.aux_partial, buffers,
       "{count} of {total:trace buffer} have gaps, as when a KVM guest runs on a traced CPU",
       "keep guests off the traced CPUs");
  warn("aux-collisions", account.aux_collisions, buffers,
       "{count} of {total:trace buffer} lost samples that collided in the hardware", "use a longer sampling period");
  warn("recorded-trace-errors", account.trace_errors, std::nullopt,
       "{count} errors from decoding an instruction trace are stored in the file",
       "decode the original trace with --itrace=e to see them");
  warn("unknown-ids", tally.unknown_ids, std::nullopt,
       "{count} samples or counter values belong to no event in the file and were dropped",
       "the file is damaged or was joined badly; record it again");
  warn("invalid-chains", tally.invalid_chains.samples, samples,
       "{count} of {total:sample} claim a call chain longer than their record and were dropped",
       "the file is damaged; record it again");
  warn("malformed-samples", tally.malformed, samples,
       "{count} of {total:sample} are shorter than their fields and were dropped",
       "the file is damaged; record it again");
  warn("guest-samples", tally.unprocessable, samples,
       "{count} of {total:sample} were taken in a virtual machine's guest and were dropped",
       "record inside the guest, or leave it out with the :H modifier");
  warn("map-timeout", account.map_timeouts, std::nullopt,
       "{count} lists of a running process's mappings were cut short, so some addresses have no name",
       "record with hodo, which has no such limit, or raise perf's --proc-map-timeout");
  warn("out-of-order", recording.header().kept_calls() ? 0 : index.out_of_order, samples,
       "{count} of {total:sample} were written later than their round allows",
       "hodo has put them in order; other tools may name them wrongly");
}

/// perf adds ":u" by itself when it may not measure the kernel. Our recorder says so in a warning of its own.
bool kernel_was_withheld(const Recording& recording, const Account& account) {
  const auto& words = recording.header().command_line;
  const auto asks_for_user = [](std::string_view word) {
    const auto events = split(word, ",");
    return word == "--all-user" || std::any_of(events.begin(), events.end(), [](std::string_view event) {
             const auto modifiers = event.find_last_of(":/");
             return modifiers != std::string_view::npos && event.size() - modifiers <= 6 &&
                    event.find('u', modifiers) != std::string_view::npos;
           });
  };
  return account.kernel_excluded && recording.header().metadata.empty() && !words.empty() &&
         std::none_of(words.begin() + 1, std::find(words.begin() + 1, words.end(), "--"), asks_for_user);
}

/// As `perfdata::Notes` writes it. Parts may be empty, and the last three absent.
void add_stored_warning(std::string_view value, Ledger& ledger) {
  std::array<std::string, 6> parts;
  for (std::string& part : parts) {
    part = value.substr(0, value.find('\t'));
    value.remove_prefix(std::min(part.size() + 1, value.size()));
  }
  const auto& [code, message, remedy, subject, count, total] = parts;
  if (!code.empty() && !message.empty())
    ledger.add({code, Finding::quoted, remedy, {subject, parse_unsigned(count), parse_unsigned(total), message}});
}

void warn_of_coverage(const Recording& recording, const Account& account, Ledger& ledger) {
  for (const auto& [key, value] : recording.header().metadata) {
    if (key == "warning") add_stored_warning(value, ledger);
  }
  if (kernel_was_withheld(recording, account)) {
    ledger.add({"kernel-unseen", "time in the kernel is missing: the recorder lacked the privilege to sample it",
                "record as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1"});
  }
  const auto kept = recording.header().kept_calls();
  if (kept && kept->of_count == 0) {
    ledger.add({"no-samples",
                "no call of '{subject}' was seen, so --keep-slow kept nothing",
                "unless the program marks that region itself, give its name to --probe too",
                {.subject = std::string{kept->region}}});
    return;
  }
  if (kept) {
    ledger.add({"slow-calls-only",
                "the recording holds only the slowest of the {total:call} of '{subject}', and a sample of the others",
                "'hodo slow' compares them; for shares of all the time, record without --keep-slow",
                {.subject = std::string{kept->region}, .total = kept->of_count}});
  }
  const auto has_waits = [](const store::EventTotals& totals) {
    return totals.event.is_wait && totals.read.samples > 0;
  };
  if (!recording.index().aux_buffers.empty() || account.skipped_samples ||
      std::ranges::any_of(account.events, has_waits))
    return;
  // With a period of 1 nothing is sampled: every event is there.
  bool samples_some = false;
  std::uint64_t samples = 0;
  for (const auto& totals : account.events) {
    if (totals.event.is_wait || totals.event.is_perfs_off_cpu || totals.read.period == totals.read.samples) continue;
    samples_some = true;
    samples = std::max(samples, totals.read.samples);
  }
  if (account.total.samples == 0) {
    ledger.add({"no-samples", "the recording has no samples",
                recording.index().count(perfdata::record_type::stat) != 0
                    ? "it holds the counts of 'perf stat record'; read it with 'hodo report'"
                : recording.complete() ? "record for longer, at a higher rate (-F), or another event"
                                       : "none is in the part that could be read; copy or record it again"});
  } else if (samples < enough_samples && samples_some) {
    ledger.add({"few-samples",
                "with only {count:sample}, shares are too uncertain to trust",
                "record for longer, or at a higher rate (-F)",
                {.count = samples}});
  }
}

}  // namespace

Ledger warnings_for(const Recording& recording, const Account& account) {
  Ledger ledger;
  warn_of_file(recording, ledger);
  warn_of_crash(recording, ledger);
  warn_of_loss(recording, account, ledger);
  warn_of_counts(recording, account, ledger);
  warn_of_unknown_parts(recording, account, ledger);
  warn_of_coverage(recording, account, ledger);
  warn_of_shares(account, ledger);
  return ledger;
}

}  // namespace hodo::replay
