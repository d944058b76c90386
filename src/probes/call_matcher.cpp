#include "probes/call_matcher.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"

namespace hodo::probes {
namespace {

using Ending = perfdata::RegionCall::Ending;

/// Calls that were left unseen, or that wait on other stacks, may lie above the one that is looked for.
constexpr std::size_t most_searched = 64;

template <class Stack, class Test>
std::optional<std::size_t> find_latest(const Stack& stack, Test test) {
  for (std::size_t index = stack.size(); index > less_by(stack.size(), most_searched); --index) {
    if (test(stack[index - 1])) return index - 1;
  }
  return std::nullopt;
}

}  // namespace

Amounts& Amounts::operator+=(const Amounts& other) {
  std::ranges::transform(columns, other.columns, columns.begin(), std::plus{});
  return *this;
}

Amounts Amounts::operator-(const Amounts& earlier) const {
  Amounts change;
  std::ranges::transform(columns, earlier.columns, change.columns.begin(),
                         [](std::uint64_t a, std::uint64_t b) { return less_by(a, b); });
  return change;
}

void CallMatcher::add(const Hit& hit, Role role, RegionIndex region) {
  const bool is_go = role == Role::go_enter || role == Role::go_leave;
  Stack& stack = is_go ? goroutines_[{hit.pid, hit.goroutine}] : threads_[hit.tid];
  switch (role) {
    case Role::pass:
      return take_({region, hit.pid, hit.tid, Timestamp{hit.amounts.columns[Amounts::time]}, Ending::cut});
    case Role::enter:
    case Role::enter_or_loop:
    case Role::begin: return start(stack, hit, role, region);
    case Role::go_enter: return start_in_go(stack, hit, region);
    case Role::leave: return leave_frame(stack, hit, hit.stack_pointer);
    case Role::after_call: return leave_frame(stack, hit, hit.stack_pointer - sizeof hit.stack_pointer);
    case Role::caught:
      // Those that the catching function called had their return address where this call has its own.
      while (!stack.empty() && stack.back().role == Role::enter &&
             stack.back().start.stack_pointer <= hit.stack_pointer)
        close(stack, stack.size() - 1, hit, Ending::thrown);
      return;
    case Role::end: return end_latest(stack, hit, region);
    case Role::go_leave: return leave_in_go(stack, hit, region);
  }
}

void CallMatcher::end_latest(Stack& stack, const Hit& hit, RegionIndex region) {
  if (const auto index =
          find_latest(stack, [&](const OpenCall& call) { return call.region == region && call.role != Role::enter; }))
    close(stack, *index, hit, Ending::returned);
}

/// Stacks move, so a stack pointer is compared only with that of the goroutine's last hit.
void CallMatcher::start_in_go(Stack& stack, const Hit& hit, RegionIndex region) {
  if (!stack.empty() && stack.back().region == region && stack.back().start.stack_pointer == hit.stack_pointer) {
    if (hit.may_be_repeat) return;
    lose(stack, stack.size() - 1);  // It was left by a panic.
  }
  if (!stack.empty()) stack.back().inner_left_at = 0;
  start(stack, hit, Role::go_enter, region);
}

void CallMatcher::leave_in_go(Stack& stack, const Hit& hit, RegionIndex region) {
  if (stack.empty() || (hit.may_be_repeat && stack.back().inner_left_at == hit.stack_pointer)) return;
  end_latest(stack, hit, region);
  if (!stack.empty()) stack.back().inner_left_at = hit.stack_pointer;
}

void CallMatcher::start(Stack& stack, const Hit& hit, Role role, RegionIndex region) {
  constexpr std::size_t most_open = 1 << 18;
  const auto is_replaced = [&](const OpenCall& call) {
    return call.region == region && call.start.stack_pointer == hit.stack_pointer;
  };
  if (const auto index = role == Role::go_enter ? std::nullopt : find_latest(stack, is_replaced)) {
    if (role == Role::enter_or_loop) return static_cast<void>(++stack[*index].loop_rounds);
    lose(stack, *index);
  }
  if (stack.size() == most_open) lose(stack, stack.size() - 1);
  stack.push_back({hit, region, role == Role::enter_or_loop ? Role::enter : role});
}

void CallMatcher::lose(Stack& stack, std::size_t index) {
  losing_.insert(stack[index].region);
  close(stack, index, stack[index].start, Ending::cut);
}

void CallMatcher::cut(Stack& stack, std::size_t index, const Hit& last) {
  // Where others were left unseen, this one may have been too, and long ago.
  close(stack, index, losing_.contains(stack[index].region) ? stack[index].start : last, Ending::cut);
}

void CallMatcher::leave_frame(Stack& stack, const Hit& hit, std::uint64_t stack_pointer) {
  // Several end at once if each jumped to the next.
  while (const auto index = find_latest(stack, [&](const OpenCall& call) {
           return call.role == Role::enter && call.start.stack_pointer == stack_pointer;
         })) {
    while (stack.size() > *index + 1 && stack.back().role == Role::enter &&
           stack.back().start.stack_pointer < stack_pointer)
      lose(stack, stack.size() - 1);
    close(stack, *index, hit, Ending::returned);
  }
}

void CallMatcher::close(Stack& stack, std::size_t index, const Hit& end, Ending ending) {
  const OpenCall& open = stack[index];
  Call call{open.region,    open.start.pid,
            open.start.tid, Timestamp{open.start.amounts.columns[Amounts::time]},
            ending,         end.amounts - open.start.amounts,
            open.nested};
  call.loop_rounds = open.loop_rounds;
  if (end.tid != call.tid) std::fill(call.amounts.columns.begin() + 1, call.amounts.columns.end(), 0);
  call.has_counts = ending != Ending::cut && end.tid == call.tid && call.amounts.columns[Amounts::migrations] == 0;
  const auto around = std::span{stack}.first(index);
  const auto encloses = [&](const OpenCall& outer) {
    return open.role == Role::go_enter || outer.role == Role::begin ||
           outer.start.stack_pointer >= open.start.stack_pointer;
  };
  call.is_recursive = find_latest(around, [&](const OpenCall& outer) {
                        return outer.region == open.region && encloses(outer);
                      }).has_value();
  if (const auto caller = find_latest(around, encloses)) around[*caller].nested += call.amounts;
  stack.erase(stack.begin() + static_cast<std::ptrdiff_t>(index));
  take_(call);
}

void CallMatcher::end_thread(const Hit& last, bool is_exec) {
  const auto found = threads_.find(last.tid);
  if (found == threads_.end()) return;
  Stack& stack = found->second;
  for (std::size_t index = stack.size(); index-- > 0;) {
    if (is_exec && stack[index].role == Role::begin && index + 1 == stack.size()) continue;
    cut(stack, index, last);
  }
  if (!is_exec) threads_.erase(found);
}

void CallMatcher::cut_all(const std::function<Amounts(Tid)>& now) {
  const auto cut_each = [&](auto& stacks) {
    for (auto& [key, stack] : stacks) {
      while (!stack.empty())
        cut(stack, stack.size() - 1, {.tid = stack.back().start.tid, .amounts = now(stack.back().start.tid)});
    }
    stacks.clear();
  };
  cut_each(threads_);
  cut_each(goroutines_);
}

}  // namespace hodo::probes
