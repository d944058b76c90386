#include "replay/resolve/stack_builder.hpp"

#include <algorithm>

namespace hodo::replay {
namespace {

using perfdata::is_context;
using Role = Resolver::Role;

constexpr std::array<std::string_view, store::stack_end_count> marker_names = {"",
                                                                               "[truncated: depth limit]",
                                                                               "[truncated: no frame pointer]",
                                                                               "[truncated: stack copy too short]",
                                                                               "[truncated: no unwind data]",
                                                                               "[truncated: bad unwind data]",
                                                                               "[truncated: unnamed root]",
                                                                               "[truncated: user frames missing]",
                                                                               "[truncated: another stack]"};

/// The most frames that the kernel gave the event's chains.
std::size_t depth_limit_of(const Event& event) {
  constexpr std::size_t kernel_default = 127;
  return event.attr.sample_max_stack != 0 ? event.attr.sample_max_stack : kernel_default;
}

/// Nothing for a context that we do not know.
std::optional<unsigned> cpu_mode_of_context(std::uint64_t context) {
  switch (context) {
    case static_cast<std::uint64_t>(PERF_CONTEXT_KERNEL): return PERF_RECORD_MISC_KERNEL;
    case static_cast<std::uint64_t>(PERF_CONTEXT_USER): return PERF_RECORD_MISC_USER;
    case static_cast<std::uint64_t>(PERF_CONTEXT_HV):
    case static_cast<std::uint64_t>(PERF_CONTEXT_GUEST):
    case static_cast<std::uint64_t>(PERF_CONTEXT_GUEST_KERNEL):
    case static_cast<std::uint64_t>(PERF_CONTEXT_GUEST_USER): return PERF_RECORD_MISC_HYPERVISOR;
    default: return std::nullopt;
  }
}

bool is_recorded_end(std::uint64_t entry) { return entry - recorded_stack_end < store::stack_end_count; }

/// The compiler's start files give every binary these, with no unwind data. They are often the first to touch their
/// page.
bool is_of_start_files(std::string_view function) {
  return function == "_init" || function == "_fini" || function == "frame_dummy" || function == "register_tm_clones" ||
         function == "deregister_tm_clones" || function == "__do_global_dtors_aux";
}

/// Code whose frame is known though it has no unwind data: the PLTs of lld and mold, Python's trampolines, and arm64's
/// signal trampoline, which is the only place in its vDSO to be returned to without a rule.
std::optional<unwind::Step> step_without_rule(unwind::Walk& walk, const Location& location, unwind::Step arrival,
                                              unwind::Arch arch) {
  if (location.function->name.ends_with("@plt")) return walk.leave_plt_entry(location.offset_in_function);
  if (location.offset_in_function == 0 && is_of_start_files(location.function->name)) return walk.leave_plt_entry(0);
  // The kernel runs a probed instruction on a page of its own. Most are a function's first or its `ret`.
  if (location.module().name == "[uprobes]") return walk.leave_plt_entry(0);
  if (arch == unwind::Arch::arm64 && arrival == unwind::Step::called && location.module().name == "[vdso]") {
    return walk.leave_arm64_signal_frame();
  }
  if (arch == unwind::Arch::x86_64 && location.module_kind == Module::Kind::anonymous &&
      location.function->name.starts_with("py::"))
    return walk.leave_python_trampoline(arrival == unwind::Step::called);
  return std::nullopt;
}

/// A wrong return address often points into the stack or the heap. Anonymous memory with code is of another kind.
bool may_be_code(const Location& location) {
  if (location.kind != FrameKind::unresolved) return true;
  return location.module_kind != Module::Kind::unknown &&
         !(location.module_kind == Module::Kind::file && is_anonymous_memory(location.module().path));
}

/// Go's unwind data says nothing of the change.
bool changes_stack(const Function& function) {
  const std::string_view name = function.name;
  if (!name.starts_with("runtime.")) return false;
  const auto bare = name.substr(0, name.find(".abi"));
  return bare == "runtime.systemstack" || bare == "runtime.mcall" || bare == "runtime.morestack" ||
         bare == "runtime.asmcgocall";
}

bool has_lbr_stack(const perfdata::SampleFields& fields) {
  return fields.event->has(PERF_SAMPLE_BRANCH_STACK) &&
         (fields.event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
}

void note_where_cut(std::span<const ResolvedAddress> stack, store::StackCounts& counts) {
  const auto last = std::find_if(stack.rbegin(), stack.rend(), [](const ResolvedAddress& frame) {
    return frame.location->module_kind != Module::Kind::unknown;
  });
  if (last == stack.rend()) return;
  const bool is_generated = last->location->module_kind == Module::Kind::anonymous;
  if (is_generated ? last->location->function->name.starts_with("py::") : last->location->module().is_python) {
    ++counts.cut_in_python;
  } else if (is_generated) {
    ++counts.cut_in_generated_code;
  }
}

}  // namespace

StackBuilder::StackBuilder(Resolver& resolver, const perfdata::Header& header, const perfdata::Recording* recording)
    : resolver_{resolver}, recording_{recording}, arch_{unwind::arch_named(header.arch)} {
  for (std::size_t i = 1; i < store::stack_end_count; ++i) markers_[i] = &resolver.marker(marker_names[i]);
}

void StackBuilder::start(const perfdata::SampleFields& fields) {
  const std::size_t room = fields.callchain.size() + fields.branches.size() + fields.user_stack.size() / 8 + 8;
  if (frames_.size() < room) frames_.resize(room);
  size_ = 0;
  first_user_frame_ = SIZE_MAX;
  end_ = StackEnd::whole;
  inferred_ = false;
}

inline void StackBuilder::push(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address, Role role,
                               Timestamp time) {
  frames_[size_++] = {address, &resolver_.locate(thread, cpu_mode, address, role, time)};
}

std::span<const ResolvedAddress> StackBuilder::build(const perfdata::SampleFields& fields, const ThreadState& thread,
                                                     Tally& tally) {
  start(fields);
  add_chain(fields.callchain, fields.cpu_mode(), fields, thread);
  if (has_lbr_stack(fields)) {
    add_lbr(fields, thread);
  } else if (!fields.user_registers.values.empty() && fields.user_stack_room > 0) {
    add_unwound(fields, thread);
  } else if (!fields.event->was_unwound && first_user_frame_ < size_ && (end_ = judge_root()) != StackEnd::whole) {
    if (size_ == depth_limit_of(*fields.event)) end_ = StackEnd::depth_limit;
  }
  if (size_ == 0 && end_ == StackEnd::user_part_missing)
    push(thread, fields.cpu_mode(), fields.ip, Role::first_frame, fields.time);
  if (size_ == 0) return {};
  if (fields.event->has(PERF_SAMPLE_IP)) begin_at_leaf(fields, thread);
  if (size_ > resolver_.columns().max_stack) {
    size_ = resolver_.columns().max_stack;
    end_ = StackEnd::depth_limit;
  }
  store::StackCounts& counts = tally.stacks_of(raw(fields.event->id));
  ++counts.ends[raw(end_)];
  counts.inferred += inferred_ ? 1 : 0;
  if (end_ != StackEnd::whole) {
    note_where_cut({frames_.data(), size_}, counts);
    frames_[size_++] = {{}, markers_[raw(end_)]};
  }
  return {frames_.data(), size_};
}

/// A stack lacks the sampled address if it covers only user space, or was taken after a precise sample's skid.
void StackBuilder::begin_at_leaf(const perfdata::SampleFields& fields, const ThreadState& thread) {
  const ResolvedAddress first = frames_[0];
  if (first.address == fields.ip && first.location->in_kernel() == (fields.cpu_mode() == PERF_RECORD_MISC_KERNEL))
    return;
  const Location& leaf = resolver_.locate(thread, fields.cpu_mode(), fields.ip, Role::first_frame, fields.time);
  if (leaf.function != first.location->function) {
    std::copy_backward(frames_.data(), frames_.data() + size_, frames_.data() + size_ + 1);
    ++size_;
  }
  frames_[0] = {fields.ip, &leaf};
}

void StackBuilder::add_deferred(std::uint64_t cookie, const perfdata::SampleFields& fields, const ThreadState& thread) {
  const auto chain = recording_ != nullptr ? recording_->deferred_chain(cookie, fields.tid) : std::nullopt;
  const auto defers_again = [&] {
    for (std::size_t i = 0; i < chain->size(); ++i) {
      if ((*chain)[i] == perfdata::context_user_deferred) return true;
    }
    return false;
  };
  if (!chain || defers_again()) return end_with(StackEnd::user_part_missing);
  frames_.resize(
      std::max(frames_.size(), size_ + chain->size() + fields.branches.size() + fields.user_stack.size() / 8 + 8));
  first_user_frame_ = size_;
  add_chain(*chain, PERF_RECORD_MISC_USER, fields, thread);
}

void StackBuilder::end_with(StackEnd end) {
  end_ = end;
  first_user_frame_ = SIZE_MAX;  // There is nothing left to judge.
}

void StackBuilder::add_chain(perfdata::Packed<std::uint64_t> chain, unsigned cpu_mode,
                             const perfdata::SampleFields& fields, const ThreadState& thread) {
  Role role = Role::first_frame;
  for (std::size_t i = 0; i < chain.size();) {
    if (const std::uint64_t entry = chain[i++]; is_context(entry)) {
      if (entry == perfdata::context_user_deferred && i < chain.size()) return add_deferred(chain[i], fields, thread);
      inferred_ |=
          entry == recorded_inference && fields.event->was_unwound && cpu_mode == PERF_RECORD_MISC_USER && size_ > 0;
      const auto mode = cpu_mode_of_context(entry);
      if (!mode) return end_with(StackEnd::user_part_missing);
      cpu_mode = *mode;
      role = Role::first_frame;
      if (cpu_mode == PERF_RECORD_MISC_USER) first_user_frame_ = std::min(first_user_frame_, size_);
    } else if (is_recorded_end(entry)) {
      end_with(static_cast<StackEnd>(entry - recorded_stack_end));
    } else {
      push(thread, cpu_mode, RuntimeAddress{entry}, role, fields.time);
      if (!fields.event->was_unwound || cpu_mode != PERF_RECORD_MISC_USER) role = Role::return_address;
      // Its callers differ only in their addresses, and are most of the work.
      const Resolver::View view = Resolver::view(thread, cpu_mode, role);
      ResolvedAddress* frame = &frames_[size_];
      for (; i < chain.size() && !is_context(chain[i]) && !is_recorded_end(chain[i]); ++i) {
        const RuntimeAddress address{chain[i]};
        *frame++ = {address, &resolver_.locate(view, address, fields.time)};
      }
      size_ = static_cast<std::size_t>(frame - frames_.data());
    }
  }
}

/// Frame pointers give no sign of their end, so a stack is whole only if its outermost frames show a thread's start.
StackEnd StackBuilder::judge_root() const {
  constexpr std::size_t frames_past_start = 4;
  const auto is_in_runtime = [&](std::size_t i) { return frames_[i].location->module().is_runtime; };
  std::optional<StackEnd> verdict;
  for (std::size_t i = size_; i-- > first_user_frame_ && size_ - i <= frames_past_start;) {
    const Location& location = *frames_[i].location;
    if (location.starts_thread) return StackEnd::whole;
    if (location.module_kind == Module::Kind::unknown) continue;
    const bool is_unnamed_caller =
        !location.resolved() && i > first_user_frame_ && location.module_kind == Module::Kind::file;
    // Without their debug packages, the libraries' functions that call a thread's own code have no names.
    if (!verdict && is_unnamed_caller && is_in_runtime(i)) {
      if (!is_in_runtime(i - 1)) return StackEnd::whole;
    } else if (!verdict) {
      verdict = is_unnamed_caller ? StackEnd::unnamed_root : StackEnd::no_frame_pointer;
    }
  }
  return verdict.value_or(StackEnd::no_frame_pointer);
}

void StackBuilder::add_lbr(const perfdata::SampleFields& fields, const ThreadState& thread) {
  const auto& calls = fields.branches;
  if (calls.empty()) return;
  // The chain's first user address is exact; without one, the last call's target names the function.
  if (first_user_frame_ < size_) {
    size_ = first_user_frame_ + 1;
  } else {
    first_user_frame_ = size_;
    const bool in_user = fields.cpu_mode() == PERF_RECORD_MISC_USER;
    push(thread, PERF_RECORD_MISC_USER, in_user ? fields.ip : RuntimeAddress{calls[0].to}, Role::first_frame,
         fields.time);
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    push(thread, PERF_RECORD_MISC_USER, RuntimeAddress{calls[i].from}, Role::first_frame, fields.time);
  }
  const bool full = calls.size() == 16 || calls.size() == 32;
  if (full && judge_root() != StackEnd::whole) end_ = StackEnd::depth_limit;
}

std::span<const ResolvedAddress> StackBuilder::unwind_user(const perfdata::SampleFields& fields,
                                                           const ThreadState& thread) {
  start(fields);
  add_unwound(fields, thread);
  return {frames_.data(), size_};
}

/// While the kernel takes a probe's trap, the program counter is one byte past the probe. After a `ret`, other code is
/// there.
void StackBuilder::add_unwound(const perfdata::SampleFields& fields, const ThreadState& thread) {
  const StackEnd end_of_chain = end_;
  unwind_from(0, fields, thread);
  if (fields.cpu_mode() != PERF_RECORD_MISC_KERNEL || arch_ != unwind::Arch::x86_64 || size_ <= first_user_frame_)
    return;
  const auto [address, location] = frames_[first_user_frame_];
  const bool is_in_padding = !location->resolved() && resolver_.rule(*location).kind == unwind::Rule::Kind::missing;
  if (!is_in_padding && (size_ != first_user_frame_ + 1 || end_ != StackEnd::bad_unwind_data)) return;
  // The kernel puts its `int3` into the recorder's own mapping of the file too.
  const std::string_view before = as_text(resolver_.code_before(thread, address, 1));
  if (before != "\xc3" && before != "\xcc") return;
  end_ = end_of_chain;
  inferred_ = false;
  unwind_from(1, fields, thread);
}

void StackBuilder::unwind_from(unsigned bytes_back, const perfdata::SampleFields& fields, const ThreadState& thread) {
  size_ = std::min(size_, first_user_frame_);
  first_user_frame_ = size_;
  const auto& sampled = fields.user_registers;
  if (!arch_ || sampled.abi != PERF_SAMPLE_REGS_ABI_64) {
    if (size_ == 0) push(thread, fields.cpu_mode(), fields.ip, Role::first_frame, fields.time);
    end_ = StackEnd::no_unwind_data;
    return;
  }
  unwind::Walk walk{*arch_, sampled.mask, sampled.values.bytes(), fields.user_stack};
  bool guessing = false;
  for (auto step = unwind::Step::interrupted; size_ + 2 < frames_.size();) {
    // Like perf, show an address inside the call and not the one after it.
    const RuntimeAddress address = walk.pc() - (step == unwind::Step::interrupted ? std::exchange(bytes_back, 0) : 1U);
    push(thread, PERF_RECORD_MISC_USER, address, Role::first_frame, fields.time);
    const Location& location = *frames_[size_ - 1].location;
    const unwind::Rule& rule = resolver_.rule(location);
    if (rule.kind == unwind::Rule::Kind::missing && !may_be_code(location) && size_ > first_user_frame_ + 1) {
      --size_;
      end_ = guessing || inferred_ ? StackEnd::no_unwind_data : StackEnd::bad_unwind_data;
      return;
    }
    inferred_ |= guessing;
    if (step == unwind::Step::called && changes_stack(*location.function))
      return go_on_by_frame_pointers(fields, thread, StackEnd::other_stack);
    if (walk.lacks_frame_pointer() && walk.uses_frame_pointer(rule)) find_frame_pointer(walk, location, fields, thread);
    if (rule.kind == unwind::Rule::Kind::missing && step == unwind::Step::called &&
        starts_fiber(walk.pc(), fields, thread))
      return;
    const auto known_step =
        rule.kind != unwind::Rule::Kind::missing ? walk.step(rule) : step_without_rule(walk, location, step, *arch_);
    guessing = !known_step;
    step = known_step ? *known_step : walk.follow_frame_pointer();
    if (step == unwind::Step::called || step == unwind::Step::interrupted) continue;
    if (step == unwind::Step::outermost && !guessing) return;
    if (location.function->starts_thread && location.function->name != "main") return;
    // The kernel copies nothing if the top of the stack is a page that has yet to be touched.
    end_ = walk.has_left_stack()             ? StackEnd::other_stack
           : fields.user_stack.empty()       ? StackEnd::user_part_missing
           : guessing                        ? StackEnd::no_unwind_data
           : step == unwind::Step::past_copy ? StackEnd::copy_too_short
                                             : StackEnd::bad_unwind_data;
    if (step == unwind::Step::past_copy && (guessing || walk.uses_frame_pointer(rule)))
      go_on_by_frame_pointers(fields, thread, end_);
    return;
  }
  end_ = StackEnd::bad_unwind_data;
}

/// makecontext has a fiber's function return to the first instruction of a function that never called it.
bool StackBuilder::starts_fiber(RuntimeAddress return_address, const perfdata::SampleFields& fields,
                                const ThreadState& thread) {
  const Location& entered =
      resolver_.locate(thread, PERF_RECORD_MISC_USER, return_address, Role::first_frame, fields.time);
  if (entered.symbol == nullptr || !entered.module().is_runtime || entered.offset_in_function != 0) return false;
  // The loader's start has a label just after its first call.
  if (entered.module().name.starts_with("ld-")) return false;
  frames_[size_ - 1] = {return_address, &entered};
  return true;
}

/// /proc gives only the stack pointer of a blocked thread. The frame is where a return address lies whose call leads to
/// this function, or failing that, could have.
void StackBuilder::find_frame_pointer(unwind::Walk& walk, const Location& location,
                                      const perfdata::SampleFields& fields, const ThreadState& thread) {
  const auto locate = [&](RuntimeAddress address) -> const Location& {
    return resolver_.locate(thread, PERF_RECORD_MISC_USER, address, Role::first_frame, fields.time);
  };
  const auto call_before = [&](RuntimeAddress address) {
    return unwind::call_before(*arch_, resolver_.code_before(thread, address, 8));
  };
  const auto calls_it = [&](RuntimeAddress address) {
    const auto distance = call_before(address).distance;
    if (!distance) return false;
    const std::string_view callee = locate(address + *distance).function->name;
    return callee.substr(0, callee.find("@plt")) == location.function->name;
  };
  if (walk.find_frame_pointer(calls_it)) return;
  inferred_ |= walk.find_frame_pointer([&](RuntimeAddress address) { return call_before(address).is_indirect; });
}

/// The kernel has followed the frame pointers too, if it was asked to. Its chain is taken up at the last unwound frame,
/// which must keep a frame pointer.
void StackBuilder::go_on_by_frame_pointers(const perfdata::SampleFields& fields, const ThreadState& thread,
                                           StackEnd otherwise) {
  end_ = otherwise;
  const auto chain = fields.callchain;
  std::size_t next = 0;
  while (next < chain.size() && chain[next] != static_cast<std::uint64_t>(PERF_CONTEXT_USER)) ++next;
  ++next;
  // In a recursion, the same address is in both many times. Unwound callers are one less than their return addresses.
  const RuntimeAddress last = frames_[size_ - 1].address;
  const bool is_leaf = size_ - 1 == first_user_frame_;
  auto repeats =
      is_leaf ? 1
              : std::ranges::count(&frames_[first_user_frame_ + 1], &frames_[size_], last, &ResolvedAddress::address);
  for (next += is_leaf ? 0 : 1; next < chain.size() && repeats > 0; ++next)
    repeats -= chain[next] == raw(last) + (is_leaf ? 0 : 1) ? 1 : 0;
  if (repeats > 0 || next >= chain.size()) return;
  for (; next < chain.size() && size_ + 2 < frames_.size(); ++next) {
    push(thread, PERF_RECORD_MISC_USER, RuntimeAddress{chain[next] - 1}, Role::first_frame, fields.time);
    if (may_be_code(*frames_[size_ - 1].location)) continue;
    --size_;
    break;
  }
  end_ = judge_root();
  if (end_ != StackEnd::whole && chain.size() >= depth_limit_of(*fields.event)) end_ = StackEnd::depth_limit;
}

}  // namespace hodo::replay
