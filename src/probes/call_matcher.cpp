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

bool GoCallers::may_include(RuntimeAddress start, std::uint64_t size) const {
  bool found = !are_all || raw(direct) - raw(start) <= size;
  for (std::size_t index = 0; index < further.size() && !found; ++index) found = further[index] - raw(start) <= size;
  return found;
}

void CallMatcher::add(const Hit& hit, Role role, RegionIndex region) {
  Stack& stack = role == Role::go_leave ? goroutines_[{hit.pid, hit.goroutine}] : threads_[hit.tid];
  switch (role) {
    case Role::pass:
      return take_({region, hit.pid, hit.tid, Timestamp{hit.amounts.columns[Amounts::time]}, Ending::cut});
    case Role::enter:
    case Role::enter_or_loop:
    case Role::go_enter:
    case Role::begin: return start(stack, hit, role, region);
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

/// No probe sees a panic or a goroutine's end, and stacks move. So only the callers tell which calls are still open.
void CallMatcher::start_in_go(const Hit& hit, const Site& site, const GoCallers& callers) {
  Stack& stack = goroutines_[{hit.pid, hit.goroutine}];
  if (!stack.empty() && stack.back().region == site.region && stack.back().start.stack_pointer == hit.stack_pointer) {
    if (hit.may_be_repeat) return;
    lose(stack, stack.size() - 1);
  }
  while (!stack.empty() && !callers.may_include(stack.back().start.address, stack.back().code_after))
    lose(stack, stack.size() - 1);
  if (!stack.empty()) stack.back().inner_left_at = 0;
  start(stack, hit, Role::go_enter, site.region);
  stack.back().code_after = site.code_after;
}

void CallMatcher::leave_in_go(Stack& stack, const Hit& hit, RegionIndex region) {
  if (stack.empty() || (hit.may_be_repeat && stack.back().inner_left_at == hit.stack_pointer)) return;
  // Every stack's top is a multiple of the smallest one's size, and a move keeps the distance from the top.
  constexpr std::uint64_t smallest_stack = 2048;
  const auto index = find_latest(stack, [&](const OpenCall& call) {
    return call.region == region && (call.start.stack_pointer - hit.stack_pointer) % smallest_stack == 0;
  });
  if (!index) return;
  while (stack.size() > *index + 1) lose(stack, stack.size() - 1);
  close(stack, *index, hit, Ending::returned);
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
