#include "analysis/own_functions.hpp"

#include <algorithm>
#include <map>

#include "base/text/text.hpp"
#include "symbols/names.hpp"

namespace hodo::analysis {

namespace {

bool is_library_of_runtime(const store::Module& module) {
  static const auto helpers = split("libm. libm- librt. libgcc_s libhodo [vdso]", " ");
  return module.is_runtime || std::ranges::any_of(helpers, [&](auto start) { return module.name.starts_with(start); });
}

}  // namespace

bool is_of_runtime(std::string_view function) {
  static const auto prefixes = split(
      "std:: core:: alloc:: <std:: <core:: <alloc:: __ _IO_ _dl_ pthread_ hodo::Region hodo_detail_ runtime. runtime/ "
      "sync. syscall. internal/ time.Sleep",
      " ");
  // A static program has these in itself, and the headers have them inline.
  static const auto wrappers = split(
      "read write pread pwrite recv recvfrom send poll ppoll select epoll_wait accept connect open fsync sleep usleep "
      "nanosleep "
      "clock_nanosleep pause wait waitpid wait4 syscall sem_wait fgets fread printf fprintf memcpy memset",
      " ");
  const std::string bare = symbols::bare_name(function);
  return function.ends_with("@plt") ||
         std::ranges::any_of(prefixes, [&](auto start) { return bare.starts_with(start); }) ||
         std::ranges::count(wrappers, function) != 0;
}

const store::Function* OwnFunctions::find_own_at(const store::Location& location) {
  if (location.index >= by_location_.size()) by_location_.resize(2 * std::size_t{location.index} + 1);
  auto& known = by_location_[location.index];
  known = nullptr;
  if (location.in_kernel() || location.module_kind == store::Module::Kind::unknown ||
      location.kind == store::FrameKind::marker)
    return nullptr;
  const auto is_own = [&](const store::Function* function) {
    const auto [entry, is_new] = is_own_.try_emplace(function);
    if (is_new) entry->second = !is_library_of_runtime(*function->module) && !is_of_runtime(function->name);
    return entry->second;
  };
  if (is_own(location.function)) return *(known = location.function);
  // As a thread's body is, in the library's code that starts it.
  const auto inlined = std::ranges::find_if(location.inlined, is_own, &store::InlinedCall::function);
  return *(known = inlined != location.inlined.end() ? inlined->function : nullptr);
}

const store::Function& OwnFunctions::of(std::span<const store::ResolvedAddress> stack) {
  const store::Location* otherwise = stack.front().location;
  for (const store::ResolvedAddress& frame : stack) {
    const store::Location& location = *frame.location;
    if (location.in_kernel()) continue;
    if (const store::Function* own = own_at(location)) return *own;
    if (location.resolved() && !location.starts_thread) otherwise = &location;
  }
  return *otherwise->function;
}

void KeptStack::assign(std::span<const store::ResolvedAddress> stack) {
  functions_.clear();
  for (const store::ResolvedAddress& frame : stack) {
    for (const store::InlinedCall& call : frame.location->inlined) functions_.push_back(call.function);
    functions_.push_back(frame.location->function);
  }
}

profile::NamedStack KeptStack::names() const {
  profile::NamedStack names;
  // The kernel's part is summed up in the cause, and its names are not for every reader.
  for (const store::Function* function : functions_) {
    if (!function->module->in_kernel() && function->name != "[runnable]") names.push_back(function->name);
  }
  return names;
}

std::optional<WakerSums::Identity> WakerSums::Identity::of(const store::WaitDetails& wait, OwnFunctions& functions) {
  if (wait.waker_comm == nullptr && wait.interrupt.empty()) return std::nullopt;
  const store::Function* function = wait.waker_stack.empty() ? nullptr : &functions.of(wait.waker_stack);
  return Identity{function != nullptr && !function->module->in_kernel() ? function : nullptr, wait.waker_comm,
                  wait.interrupt};
}

profile::Waker WakerSums::Identity::named() const {
  return {function != nullptr ? function->name : std::string{interrupt.empty() ? "[unknown]" : interrupt},
          comm != nullptr ? comm->name : ""};
}

WakerSums::Sum& WakerSums::of(const Identity& waker) {
  return sums_.try_emplace({waker.function, waker.comm, waker.interrupt.data()}, Sum{waker}).first->second;
}

void WakerSums::add(const WakerSums& other) {
  for (const auto& [key, part] : other.sums_) {
    Sum& sum = of(part.who);
    const auto [count, total_ns] = std::pair{sum.count + part.count, sum.total_ns + part.total_ns};
    if (part.max_ns > sum.max_ns) sum = part;
    sum.count = count;
    sum.total_ns = total_ns;
  }
}

std::vector<profile::Waker> WakerSums::named() const {
  // Functions of several binaries may have one name.
  std::map<std::pair<std::string, std::string>, std::pair<std::uint64_t, profile::Waker>> by_name;
  for (const auto& [key, sum] : sums_) {
    const profile::Waker who = sum.who.named();
    auto& [max_ns, waker] = by_name.try_emplace({who.symbol, who.comm}, 0, who).first->second;
    waker.count += sum.count;
    waker.total_ns += sum.total_ns;
    if (sum.max_ns > std::exchange(max_ns, std::max(max_ns, sum.max_ns))) waker.stack = sum.stack.names();
  }
  std::vector<profile::Waker> wakers;
  wakers.reserve(by_name.size());
  for (auto& [name, entry] : by_name) wakers.push_back(std::move(entry.second));
  std::ranges::stable_sort(wakers, std::greater{}, &profile::Waker::total_ns);
  return wakers;
}

}  // namespace hodo::analysis
