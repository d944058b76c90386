#include "trace/samples/trace_reader.hpp"

namespace hodo::replay {

Frame TraceReader::locate(pt::Address address) {
  return {RuntimeAddress{address}, &reader_.resolver().locate(thread_, side_of(address), RuntimeAddress{address},
                                                              Resolver::Role::leaf, sample_.time)};
}

const Sample& TraceReader::resolve(const SampleBlock& block, const TraceSample& entry) {
  if (const auto& context = block.contexts[entry.context]; context != context_) {
    context_ = context;
    Moment until = perfdata::end_of_time;
    thread_ = input_.history().thread_at(context.pid, context.tid, context.moment);
    code_ = &input_.code_of(context.pid, context.tid, context.moment, until);
    fields_ = {.pid = thread_.pid, .tid = context.tid, .cpu = context.cpu};
  }
  const Event& event = *events_.synthesized[raw(entry.kind)];
  fields_.event = &event;
  fields_.misc = static_cast<std::uint16_t>(side_of(entry.ip != 0 ? entry.ip : entry.addr));
  fields_.ip = RuntimeAddress{entry.ip};
  fields_.addr = entry.addr;
  fields_.time = entry.time;
  fields_.period = entry.kind == TraceSample::Kind::instruction ? entry.value : 1;
  detail_ = {&entry, code_};
  sample_ = {.event = &event,
             .time = entry.time,
             .pid = fields_.pid,
             .tid = fields_.tid,
             .cpu = fields_.cpu,
             .space = thread_.space,
             .period = fields_.period,
             .comm = thread_.comm,
             .comm_then = thread_.comm_then,
             .fields = &fields_,
             .trace = &detail_};
  if (!block.extras.empty()) add_extras(block, entry, thread_);
  sample_.leaf = sample_.stack.empty() ? locate(entry.ip) : sample_.stack.front();
  return sample_;
}

const Sample& TraceReader::complete_recorded(const SampleBlock& block, const TraceSample& entry,
                                             const Sample& recorded) {
  context_.reset();
  fields_ = *recorded.fields;
  sample_ = recorded;
  sample_.fields = &fields_;
  sample_.event = events_.recorded[raw(recorded.event->id)];
  thread_ = reader_.resolver().thread(recorded.pid, recorded.tid, {entry.time, entry.value});
  add_extras(block, entry, thread_);
  return sample_;
}

void TraceReader::add_extras(const SampleBlock& block, const TraceSample& entry, const ThreadState& thread) {
  const auto index = static_cast<std::size_t>(&entry - block.room.data());
  const SampleBlock::Extra before = index == 0 ? SampleBlock::Extra{} : block.extras[index - 1];
  const SampleBlock::Extra& extra = block.extras[index];
  const auto chain = std::span{block.chains}.subspan(before.chain_end, extra.chain_end - before.chain_end);
  const auto branches = std::span{block.last_branches}.subspan(before.last_branches_end,
                                                               extra.last_branches_end - before.last_branches_end);
  const Detail& detail = reader_.resolver().detail();
  detail_.instructions = extra.instructions;
  detail_.cycles = extra.cycles;
  const bool synthesized = entry.kind != TraceSample::Kind::recorded;
  if (synthesized || !chain.empty()) fields_.callchain = perfdata::Packed<std::uint64_t>{std::as_bytes(chain)};
  if (synthesized || !branches.empty()) fields_.branches = perfdata::Packed<perf_branch_entry>{std::as_bytes(branches)};
  if (!chain.empty() && detail.stacks) sample_.stack = reader_.stacks().build(fields_, thread, reader_.tally());
  if (branches.empty() || !detail.branches) return;
  branches_.clear();
  for (const perf_branch_entry& branch : branches)
    branches_.push_back({locate(branch.from), locate(branch.to), branch});
  sample_.branches = branches_;
}

}  // namespace hodo::replay
