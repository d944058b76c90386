#include "replay/scan/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <numeric>

#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::replay {
namespace {

using perfdata::Recording;

constexpr std::uint64_t enough_samples = 100;
/// Unnamed samples and cut stacks below this share are figures in `hodo check`, and no warning.
constexpr std::uint64_t notable_percent = 1;
constexpr std::uint64_t perfs_loss_percent = 5;

bool exceeds(std::uint64_t part, std::uint64_t whole, std::uint64_t percent) {
  return Uint128{part} * 100 > Uint128{whole} * percent;
}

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
                fmt::format("the result is partial: reading '{}' stopped at byte {}, where {}{}", recording.name(),
                            first->offset, first->cause, others),
                "all whole records were read; for the rest, copy or record the file again"});
  }
}

void warn_of_crash(const Recording& recording, Ledger& ledger) {
  const auto status = parse_unsigned(recording.header().metadata_value("exit_status").value_or(""));
  for (const int signal : {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV}) {
    if (status != 128 + signal) continue;
    ledger.add({"command-signalled",
                fmt::format("the recorded command died of SIG{}, so it may have done only part of its work",
                            ::sigabbrev_np(signal)),
                "find out why it died, and record it again"});
  }
}

void warn_of_unknown_parts(const Recording& recording, const Account& account, Ledger& ledger) {
  if (account.unknown_records > 0) {
    std::vector<std::uint32_t> types;
    for (const auto& [type, count] : recording.index().unknown_counts) {
      if (types.size() < 12) types.push_back(type);
    }
    ledger.add({"unknown-records",
                fmt::format("skipped {} of unknown type ({}); another or a newer tool wrote them",
                            counted(account.unknown_records, "record"), fmt::join(types, ", ")),
                "samples are not affected; a newer hodo may understand them"});
  }
  std::vector<unsigned> sections;
  for (const auto& [bit, content] : recording.header().features) {
    // From 128 on are other tools' private sections, which hold nothing that a profile needs.
    if (bit > perfdata::feature::last_of_perf && bit < 128) sections.push_back(bit);
  }
  if (!sections.empty()) {
    ledger.add({"unknown-sections",
                fmt::format("skipped header sections of unknown type ({})", fmt::join(sections, ", ")),
                "samples are not affected; a newer hodo may understand them"});
  }
}

void warn_of_loss(const Recording& recording, const Account& account, Ledger& ledger) {
  const auto& index = recording.index();
  const std::uint64_t due = index.count(PERF_RECORD_SAMPLE) + account.lost();
  const std::uint64_t chunks = index.count(PERF_RECORD_LOST);
  if (chunks > 0 || exceeds(account.lost(), due, perfs_loss_percent)) {
    const auto cause = chunks > 0 ? fmt::format("the kernel's buffer was full {}", counted(chunks, "time"))
                                  : "the buffer was full, or the hardware dropped them";
    ledger.add({"lost-samples",
                fmt::format("lost {} of {} ({}): {}", with_commas(account.lost()), counted(due, "sample"),
                            percent_text(account.lost(), due), cause),
                "record with a larger buffer (-m) or a lower rate (-F, -c)"});
  }
  if (const auto throttles = index.count(PERF_RECORD_THROTTLE); throttles > 0) {
    ledger.add({"throttled",
                fmt::format("the kernel throttled sampling {}, for {} in all, and took no samples then",
                            counted(throttles, "time"), duration_text(static_cast<double>(account.throttled_ns))),
                "lower the rate (-F, -c), or raise kernel.perf_event_max_sample_rate"});
  }
}

void warn_of_counts(const Recording& recording, const Account& account, Ledger& ledger) {
  const auto& index = recording.index();
  const auto of_samples = fmt::format("of {}", counted(index.count(PERF_RECORD_SAMPLE), "sample"));
  const auto of_aux = fmt::format("of {}", counted(index.count(PERF_RECORD_AUX), "trace buffer"));
  const auto warn = [&](std::uint64_t count, const char* code, const std::string& what, const char* remedy) {
    if (count > 0) ledger.add({code, fmt::format("{} {}", with_commas(count), what), remedy});
  };
  const Tally& tally = account.tally;
  warn(account.aux_truncated, "aux-lost", of_aux + " filled up, and trace was lost",
       "record with a larger AUX area (-m ,SIZE), an address filter or snapshots");
  warn(account.aux_partial, "aux-partial", of_aux + " have gaps, as when a KVM guest runs on a traced CPU",
       "keep guests off the traced CPUs");
  warn(account.aux_collisions, "aux-collisions", of_aux + " lost samples that collided in the hardware",
       "use a longer sampling period");
  warn(account.trace_errors, "recorded-trace-errors",
       "errors from decoding an instruction trace are stored in the file",
       "decode the original trace with --itrace=e to see them");
  warn(tally.unknown_ids, "unknown-ids", "samples or counter values belong to no event in the file and were dropped",
       "the file is damaged or was joined badly; record it again");
  warn(tally.invalid_chains.samples, "invalid-chains",
       of_samples + " claim a call chain longer than their record and were dropped",
       "the file is damaged; record it again");
  warn(tally.malformed, "malformed-samples", of_samples + " are shorter than their fields and were dropped",
       "the file is damaged; record it again");
  warn(tally.unprocessable, "guest-samples", of_samples + " were taken in a virtual machine's guest and were dropped",
       "record inside the guest, or leave it out with the :H modifier");
  warn(account.map_timeouts, "map-timeout",
       "lists of a running process's mappings were cut short, so some addresses have no name",
       "record with hodo, which has no such limit, or raise perf's --proc-map-timeout");
  warn(index.out_of_order, "out-of-order", of_samples + " were written later than their round allows",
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

void warn_of_coverage(const Recording& recording, const Account& account, Ledger& ledger) {
  for (const auto& [key, value] : recording.header().metadata) {
    const auto parts = key == "warning" ? split(value, "\t") : std::vector<std::string_view>{};
    if (parts.size() >= 2) {
      ledger.add({std::string{parts[0]}, std::string{parts[1]}, std::string{parts.size() > 2 ? parts[2] : ""}});
    }
  }
  if (kernel_was_withheld(recording, account)) {
    ledger.add({"kernel-unseen", "time in the kernel is missing: the recorder lacked the privilege to sample it",
                "record as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1"});
  }
  if (!recording.index().aux_buffers.empty()) return;
  // With a period of 1 nothing is sampled: every event is there.
  const bool samples_some =
      std::any_of(recording.events().all().begin(), recording.events().all().end(), [&](auto& event) {
        const Weight& weight = account.tally.by_event[raw(event.id)];
        return weight.period != weight.samples;
      });
  if (account.total.samples == 0) {
    ledger.add({"no-samples", "the recording has no samples",
                recording.complete() ? "record for longer, at a higher rate (-F), or another event"
                                     : "none is in the part that could be read; copy or record it again"});
  } else if (account.total.samples < enough_samples && samples_some) {
    ledger.add(
        {"few-samples",
         fmt::format("with only {}, shares are too uncertain to trust", counted(account.total.samples, "sample")),
         "record for longer, or at a higher rate (-F)"});
  }
}

/// One warning for each cause, which names its heaviest modules.
void warn_of_unresolved(const Account& account, Ledger& ledger) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string_view> causes;
  for (const Unresolved& first : account.unresolved) {
    if (std::find(causes.begin(), causes.end(), cause_of(first)) != causes.end()) continue;
    causes.push_back(cause_of(first));
    std::uint64_t samples = 0;
    std::vector<std::string> modules;
    for (const Unresolved& entry : account.unresolved) {
      if (cause_of(entry) != causes.back()) continue;
      samples += entry.weight.samples;
      modules.push_back(
          fmt::format("{} ({})", entry.module->path, percent_text(entry.weight.samples, account.total.samples)));
    }
    const bool replaced = first.problem == symbols::Problem::mismatch;
    if (!replaced && !exceeds(samples, account.total.samples, notable_percent)) continue;
    if (modules.size() > most_named) {
      modules[most_named] = fmt::format("and {} more", modules.size() - most_named);
      modules.resize(most_named + 1);
    }
    ledger.add({replaced ? "build-id-mismatch" : "unresolved",
                fmt::format("{} of samples have no name because {}: {}", percent_text(samples, account.total.samples),
                            causes.back(), fmt::join(modules, ", ")),
                std::string{remedy_for(first)}});
  }
}

void warn_of_stacks(const Tally& tally, Ledger& ledger) {
  const auto stacks = std::accumulate(tally.stack_ends.begin(), tally.stack_ends.end(), std::uint64_t{0});
  for (std::size_t i = 1; i < stack_end_count; ++i) {
    // Every process starts, and leaves libc, without frame pointers.
    const bool expected = id_at<StackEnd>(i) == StackEnd::no_frame_pointer;
    if (!exceeds(tally.stack_ends[i], stacks, expected ? 10 * notable_percent : notable_percent)) continue;
    const auto& text = text_of(id_at<StackEnd>(i));
    ledger.add({"truncated-stacks",
                fmt::format("{} of stacks are truncated, and stand under a marked root, because {}",
                            percent_text(tally.stack_ends[i], stacks), text.cause),
                std::string{text.remedy}});
  }
  if (exceeds(tally.inferred_stacks, stacks, notable_percent)) {
    ledger.add({"inferred-frames",
                fmt::format("{} of stacks have frames inferred from frame pointers, where code has no unwind data",
                            percent_text(tally.inferred_stacks, stacks)),
                "this is usual for generated code; for a missing binary, name its place with --symfs"});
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
  warn_of_unresolved(account, ledger);
  warn_of_stacks(account.tally, ledger);
  return ledger;
}

std::string_view cause_of(const Unresolved& entry) {
  if (entry.module->kind == Module::Kind::unknown) return "no recorded mapping covers their address";
  if (entry.module->kind == Module::Kind::anonymous) return "they are in generated code that no map file names";
  return entry.problem == symbols::Problem::none ? "no symbol covers their address" : symbols::cause_of(entry.problem);
}

std::string_view remedy_for(const Unresolved& entry) {
  if (entry.module->kind == Module::Kind::unknown) {
    return "if records were lost, use a larger buffer (-m); for kernel addresses, record as root or set "
           "kernel.kptr_restrict to 0";
  }
  if (entry.module->kind == Module::Kind::anonymous) {
    return "have the runtime write a perf map or jitdump file (node --perf-prof, java -XX:+DumpPerfMapAtExit)";
  }
  return entry.problem == symbols::Problem::none ? "install the binary's debug package"
                                                 : symbols::remedy_for(entry.problem);
}

const StackEndText& text_of(StackEnd end) {
  static constexpr std::array<StackEndText, stack_end_count> texts{{
      {"whole", "", ""},
      {"depth_limit", "they are deeper than the limit on frames",
       "raise kernel.perf_event_max_stack or --max-stack, or record with --call-graph dwarf"},
      {"no_frame_pointer", "code on them keeps no frame pointer",
       "record with --unwind or --call-graph dwarf, or build with -fno-omit-frame-pointer"},
      {"copy_too_short", "they are deeper than the bytes of stack that were copied",
       "record with a larger copy, such as --unwind --call-graph dwarf,32768"},
      {"no_unwind_data", "code on them has no unwind data, or its binary was not found",
       "name the binaries' place with --symfs, or build with -fasynchronous-unwind-tables"},
      {"bad_unwind_data", "the unwind data does not fit the stack, as in hand-written assembly",
       "record with -g if the code keeps frame pointers"},
  }};
  return texts[raw(end)];
}

}  // namespace hodo::replay
