#include "trace/samples/trace_reader.hpp"

#include "pt/event.hpp"

namespace hodo::trace {

TraceReader::TraceReader(const TraceInput& input, const TraceEvents& events, replay::Scan& scan, unsigned worker,
                         const replay::SampleOrder* listed)
    : input_{input},
      events_{events},
      columns_{scan.columns()},
      forms_runs_{scan.may_form_runs()},
      worker_{worker},
      reader_{scan.reader(worker)},
      gate_{scan.gate(worker)},
      listed_{listed},
      places_{scan.workers()} {}

void TraceReader::read(const SampleBlock& block) {
  block_ = &block;
  const bool forms_runs = forms_runs_ && block.extras.empty();
  if (forms_runs) places_.make_room();
  for (std::span<const TraceSample> rest = block.samples(); !rest.empty();) {
    const TraceSample& first = rest.front();
    std::size_t count = 1;
    if (first.kind <= TraceSample::Kind::instruction && forms_runs) {
      count = read_run(rest);
    } else if (first.kind == TraceSample::Kind::error) {
      add_gap(first);
    } else if (first.kind == TraceSample::Kind::listed) {
      listed_entry_ = &first;
      listed_->read(worker_, std::array{Moment{first.time, first.value}}, *this);
    } else {
      gate_.add(resolve(first));
    }
    rest = rest.subspan(count);
  }
}

std::size_t TraceReader::read_run(std::span<const TraceSample> entries) {
  const TraceSample& first = entries.front();
  const auto start = static_cast<std::size_t>(&first - block_->room.data());
  enter_context(first);
  const pt::CodeSource* const code = code_;
  std::size_t count = 0;
  for (const TraceSample& entry : entries) {
    if (entry.time != first.time || entry.context != first.context || entry.kind != first.kind) break;
    if (entry.kind == TraceSample::Kind::instruction && entry.value != first.value) break;
    KnownPlace& place = places_.at(RunPlaces::key_of(entry, code));
    if (place.function == nullptr) [[unlikely]] {
      place.function = locate_passing(entry.ip, passing_leaf_).location->function;
      place.module = place.function->module->id;
      place.lacks_name = entry.ip != 0 && place.function->kind == store::FrameKind::unresolved;
    }
    members_[count] = {&place, start + count};
    ++count;
  }
  members = std::span{members_}.first(count);
  common_ = without_place(first);
  gate_.add_run(*this);
  return count;
}

void TraceReader::add_gap(const TraceSample& error) {
  const auto& context = block_->contexts[error.context];
  const Pid pid = input_.history().thread_at(context.pid, context.tid, context.moment).pid;
  gate_.add_gap({error.time, pid, context.tid, context.cpu, RuntimeAddress{error.ip}, error.value,
                 pt::describe(static_cast<pt::GapCause>(error.value))});
}

store::ResolvedAddress TraceReader::locate(pt::Address address) {
  return {RuntimeAddress{address}, &reader_.resolver().locate(thread_, side_of(address), RuntimeAddress{address},
                                                              replay::Resolver::Role::leaf, fields_.time)};
}

store::ResolvedAddress TraceReader::locate_passing(pt::Address address, store::Location& room) {
  return {RuntimeAddress{address},
          &reader_.resolver().locate_passing(thread_, side_of(address), RuntimeAddress{address}, fields_.time, room)};
}

void TraceReader::enter_context(const TraceSample& entry) {
  if (const auto& context = block_->contexts[entry.context]; context != context_) {
    context_ = context;
    thread_ = input_.history().thread_at(context.pid, context.tid, context.moment);
    code_ = &input_.code_of(context.pid, context.tid, context.moment);
    fields_ = {.pid = thread_.pid, .tid = context.tid, .cpu = context.cpu, .region = context.region};
  }
  fields_.time = entry.time;
}

store::Execution TraceReader::execution_of(const TraceSample& entry) const {
  store::Execution execution{entry.flags, entry.size, static_cast<std::uint8_t>(64 >> raw(entry.mode)),
                             entry.exact_address};
  (entry.kind == TraceSample::Kind::branch ? execution.call_depth : execution.payload) = entry.value;
  if (entry.kind == TraceSample::Kind::core_ratio) {
    const std::uint64_t ratio = entry.value & 0xff;
    const TraceInfo& info = input_.info();
    execution.payload = ratio | (info.nominal_ratio & 0xff) << 8 | ratio * info.khz_per_ratio << 32;
  }
  if (const auto region = columns_.code ? code_->region_at(entry.ip) : std::nullopt) {
    execution.code = region->bytes.subspan(entry.ip - region->start);
  }
  return execution;
}

store::Sample TraceReader::without_place(const TraceSample& entry) const {
  return {.event = events_.synthesized[raw(entry.kind)],
          .time = entry.time,
          .pid = fields_.pid,
          .tid = fields_.tid,
          .cpu = fields_.cpu,
          .region = fields_.region,
          .period = entry.kind == TraceSample::Kind::instruction ? entry.value : 1,
          .comm = thread_.comm,
          .comm_then = thread_.comm_then};
}

void TraceReader::describe(const TraceSample& entry) {
  enter_context(entry);
  sample_ = without_place(entry);
  fields_.event = sample_.event;
  fields_.misc = static_cast<std::uint16_t>(side_of(entry.ip != 0 ? entry.ip : entry.addr));
  fields_.ip = RuntimeAddress{entry.ip};
  fields_.addr = entry.addr;
  fields_.period = sample_.period;
  execution_ = execution_of(entry);
  sample_.fields = &fields_;
  sample_.execution = &execution_;
}

const store::Sample& TraceReader::sample_once(const Member& member) {
  const TraceSample& entry = block_->room[member.number];
  describe(entry);
  sample_.leaf = locate_passing(entry.ip, passing_leaf_);
  if (columns_.target && entry.kind == TraceSample::Kind::branch)
    sample_.target = locate_passing(entry.addr, passing_target_);
  return sample_;
}

const store::Sample& TraceReader::resolve(const TraceSample& entry) {
  describe(entry);
  if (!block_->extras.empty()) add_extras(entry);
  if (sample_.stack.empty()) sample_.leaf = locate(entry.ip);
  if (columns_.target && entry.kind == TraceSample::Kind::branch) sample_.target = locate(entry.addr);
  return sample_;
}

void TraceReader::add(const store::Sample& recorded) {
  const TraceSample& entry = *listed_entry_;
  if (block_->extras.empty() || !replay::SampleOrder::is_recorded(entry.value)) return gate_.add(recorded);
  context_.reset();
  fields_ = *recorded.fields;
  sample_ = recorded;
  sample_.fields = &fields_;
  sample_.event = events_.recorded[raw(recorded.event->id)];
  thread_ = reader_.resolver().thread(recorded.pid, recorded.tid, {entry.time, entry.value});
  add_extras(entry);
  gate_.add(sample_);
}

void TraceReader::add_extras(const TraceSample& entry) {
  const SampleBlock& block = *block_;
  const auto index = static_cast<std::size_t>(&entry - block.room.data());
  const SampleBlock::Extra before = index == 0 ? SampleBlock::Extra{} : block.extras[index - 1];
  const SampleBlock::Extra& extra = block.extras[index];
  const auto chain = std::span{block.chains}.subspan(before.chain_end, extra.chain_end - before.chain_end);
  const auto branches = std::span{block.last_branches}.subspan(before.last_branches_end,
                                                               extra.last_branches_end - before.last_branches_end);
  execution_.instructions = extra.instructions;
  execution_.cycles = extra.cycles;
  const bool synthesized = entry.kind != TraceSample::Kind::listed;
  if (synthesized || !chain.empty()) fields_.callchain = perfdata::Packed<std::uint64_t>{std::as_bytes(chain)};
  if (synthesized || !branches.empty()) fields_.branches = perfdata::Packed<perf_branch_entry>{std::as_bytes(branches)};
  if (!chain.empty()) sample_.stack = reader_.stacks().build(fields_, thread_, reader_.tally());
  if (!sample_.stack.empty()) sample_.leaf = sample_.stack.front();
  if (branches.empty() || !columns_.branches) return;
  branches_.clear();
  for (const perf_branch_entry& branch : branches)
    branches_.push_back({locate(branch.from), locate(branch.to), branch});
  sample_.branches = branches_;
}

}  // namespace hodo::trace
