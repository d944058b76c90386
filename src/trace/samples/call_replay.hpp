#pragma once

#include <string_view>

#include "replay/sample.hpp"
#include "trace/summary/call_stack.hpp"

namespace hodo::replay {

class Session;

/// A thread of a trace, under the name that it has now.
struct TracedThread {
  std::uint32_t number = 0;  ///< Dense. Each CPU has its own idle thread.
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  const Comm* comm = nullptr;
};

struct OpenCall {
  std::uint32_t function = 0;  ///< Dense.
  bool inferred = false;       ///< It was found running, and began some time before `start`.
  Timestamp start{};
};

/// Takes each thread's calls in strict nesting, with times that never decrease.
class CallListener {
 public:
  virtual ~CallListener() = default;
  /// Comes before the first call of that function.
  virtual void on_function(std::uint32_t function, const pt::FunctionName& name) = 0;
  virtual void on_open(const TracedThread& thread, const OpenCall& call) = 0;
  /// The thread's innermost call ends.
  virtual void on_close(const TracedThread& thread, Timestamp end, pt::Closure closure) = 0;
  /// What the thread did in this time is not known. None of its calls is open.
  virtual void on_gap(const TracedThread& thread, Timestamp start, Timestamp end, std::string_view cause) = 0;
};

/// One pass over the session's trace, which must have time. The listener is called by one thread at a time.
void replay_calls(Session& session, CallListener& listener);

}  // namespace hodo::replay
