// What is being measured in this process, and which of its threads have passed a marker. Nothing here runs until the
// first marker or call of the library.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "regions/arena/arena.hpp"
#include "regions/trail/trail_writer.hpp"

namespace hodo::regions {

inline constexpr auto arena_variable = "HODO_REGIONS_ARENA";

/// Who started measuring.
enum class Origin : std::uint8_t { launcher, environment, program, controller };

struct Session {
  std::shared_ptr<const Arena> arena;  ///< Null if nothing was ever measured.
  Origin origin = Origin::program;
  std::uint64_t generation = 0;  ///< Changes with every start, stop and clear.
  pid_t starter = 0;             ///< The thread that began this generation.
};

/// A thread's link in the list of those that are told of changes.
struct ThreadLink {
  void** gate = nullptr;  ///< Null until it is in the list.
  ThreadLink* previous = nullptr;
  ThreadLink* next = nullptr;
  std::uint32_t number = 0;
};

class Process {
 public:
  /// The first call obeys the environment variables. Call it only while InsideLibrary.
  [[nodiscard]] static Process& get();

  [[nodiscard]] Session session();
  /// Null unless `hodo record` is listening.
  [[nodiscard]] TrailFile* trail() const { return trail_.get(); }

  // These three return false, and do nothing, under a launcher. They throw an Error if memory cannot be had.
  bool start(const RegionPlan& plan, std::uint64_t timeout_ns, Origin origin);
  bool stop();
  bool clear();

  void add_thread(ThreadLink& thread, void** gate);
  void remove_thread(ThreadLink& thread);
  /// Sets the thread's gate, unless the session has changed since `generation`.
  [[nodiscard]] bool open_gate(ThreadLink& thread, Gate* gate, std::uint64_t generation);

 private:
  Process() = default;
  void obey_environment();
  void begin_generation();
  static void before_fork() noexcept;
  static void after_fork_in_parent() noexcept;
  static void after_fork_in_child() noexcept;

  std::mutex mutex_;
  Session session_;
  bool shares_arena_with_parent_ = false;
  std::unique_ptr<TrailFile> trail_;
  ThreadLink* threads_ = nullptr;
  std::uint32_t next_thread_number_ = 0;
};

/// One line on standard error, for failures that nobody else can report.
void complain(const std::exception& error) noexcept;

}  // namespace hodo::regions
