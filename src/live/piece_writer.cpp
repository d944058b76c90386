#include "live/piece_writer.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <cstdio>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "recorder/record_views.hpp"

namespace hodo::live {
namespace {

/// perf's name: the time, in hundredths of a second. A file that is there already is never replaced.
std::string rename_by_time(const std::string& path) {
  using Hundredths = std::chrono::duration<std::int64_t, std::centi>;
  for (auto time = std::chrono::floor<Hundredths>(std::chrono::system_clock::now().time_since_epoch()).count();;
       ++time) {
    std::string name = fmt::format("{}.{:%Y%m%d%H%M%S}{:02}", path, fmt::localtime(time / 100), time % 100);
    if (::access(name.c_str(), F_OK) == 0) continue;
    if (std::rename(path.c_str(), name.c_str()) != 0)
      throw system_error(fmt::format("cannot rename '{}'", path), errno);
    return name;
  }
}

}  // namespace

void PieceOptions::switch_at(std::string_view text) {
  switches = true;
  if (text.empty() || text == "signal") return;
  const std::size_t power = std::string_view{"BKMG"}.find(text.back());
  const auto number = parse_unsigned(text.substr(0, text.size() - 1));
  if (number > 0U && number < 1U << 30 && power != std::string_view::npos) {
    bytes = *number << 10 * power;
  } else if (number > 0U && number < 10'000U && text.back() == 'd') {
    time = std::chrono::days{*number};
  } else if (time = parse_duration(text, {}); !time || time->count() <= 0) {
    throw UsageError{fmt::format("bad value '{}' for --switch-output", text), "",
                     "give a size such as 100M, a time such as 30s or 1h, or nothing for SIGUSR2"};
  }
}

PieceWriter::PieceWriter(std::string path, PieceOptions options, Open open,
                         std::function<void(const std::string&)> announce)
    : path_{std::move(path)}, options_{options}, open_{std::move(open)}, announce_{std::move(announce)} {}

void PieceWriter::begin(const perfdata::Preamble& preamble) {
  preamble_ = preamble;
  tasks_.emplace(preamble);
  began_ = std::chrono::steady_clock::now();
  begin_file();
}

void PieceWriter::begin_file() {
  file_ = open_();
  file_->begin(preamble_);
  for (const perfdata::Notes& notes : notes_) file_->note(notes);
  is_switch_requested_ = false;
  bytes_ = overwritten_ = 0;
  if (options_.kept_bytes) return;
  perfdata::ByteBuilder tasks;
  tasks_->write(tasks);
  file_->write(tasks.bytes());
  file_->commit();
}

void PieceWriter::write(Bytes records) {
  recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    // These come last, and repeat the losses of the whole run.
    if (record.header.type != PERF_RECORD_LOST_SAMPLES) rounds_.back().put(whole);
  });
}

void PieceWriter::note(const perfdata::Notes& notes) { file_->note(notes_.emplace_back(notes)); }

std::uint64_t PieceWriter::remember(Bytes round) {
  std::uint64_t samples = 0;
  recorder::for_each_record_view(round, [&](const perfdata::RecordView& record, Bytes whole) {
    samples += !tasks_->add(record, whole) && record.header.type == PERF_RECORD_SAMPLE ? 1U : 0U;
  });
  tasks_->forget_the_past();
  return samples;
}

void PieceWriter::commit() {
  bytes_ += rounds_.back().size();
  if (!options_.kept_bytes) {
    file_->write(rounds_.back().bytes());
    file_->commit();
    remember(rounds_.back().bytes());
    return rounds_.back().clear();
  }
  for (; bytes_ - rounds_.front().size() >= *options_.kept_bytes; rounds_.pop_front()) {
    bytes_ -= rounds_.front().size();
    overwritten_ += remember(rounds_.front().bytes());
  }
  rounds_.emplace_back();
}

void PieceWriter::switch_if_due() {
  const bool is_full = options_.bytes && bytes_ >= *options_.bytes;
  const auto now = std::chrono::steady_clock::now();
  const bool is_old = options_.time && now - began_ >= *options_.time;
  if (!is_switch_requested_ && !is_full && !is_old) return;
  // From when it was due, or each file's lateness would add up and skip a turn.
  began_ = is_old ? now - (now - began_) % *options_.time : now;
  end_file();
  begin_file();
}

void PieceWriter::end_file() {
  if (options_.kept_bytes) {
    perfdata::ByteBuilder tasks;
    tasks_->write(tasks);
    file_->write(tasks.bytes());
  }
  for (const perfdata::ByteBuilder& round : std::exchange(rounds_, decltype(rounds_)(1))) {
    file_->write(round.bytes());
    file_->commit();
    remember(round.bytes());
  }
  if (overwritten_ != 0) {
    perfdata::Notes notes;
    notes.add({"overwritten",
               "only the end was kept, and {count:earlier sample} overwritten",
               "to keep more, raise -m",
               {.count = overwritten_}});
    file_->note(notes);
  }
  std::exchange(file_, nullptr)->finish();
  if (!options_.switches) return;
  announce_(finished_.emplace_back(rename_by_time(path_)));
  if (options_.most_files != 0 && finished_.size() > options_.most_files) ::unlink(finished_.front().c_str());
  if (finished_.size() > options_.most_files) finished_.pop_front();
}

}  // namespace hodo::live
