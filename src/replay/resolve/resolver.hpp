#pragma once

#include <array>
#include <deque>

#include "replay/resolve/columns.hpp"
#include "replay/resolve/names.hpp"

namespace hodo::replay {

/// One worker's way from addresses to locations. An address that it has seen costs no lock and no allocation.
class Resolver {
 public:
  /// What an address is to its sample, which decides how much is looked up.
  enum class Role : std::uint8_t { leaf, first_frame, return_address };

  Resolver(const History& history, Names& names, const Columns& columns);

  /// Valid until the next call.
  const ThreadState& thread(Pid pid, Tid tid, Moment moment) { return threads_.at(pid, tid, moment); }

  /// After the history has been extended.
  void forget_threads() { threads_.forget(); }

  /// All that decides what an address means, but for the time.
  struct View {
    SpaceId space{};
    bool kernel = false;
    Role role = Role::leaf;
    bool is_mapped = false;  ///< Neither a guest's nor a hypervisor's addresses are.
  };
  /// `cpu_mode` is a PERF_RECORD_MISC_ value.
  [[nodiscard]] static View view(const ThreadState& thread, unsigned cpu_mode, Role role) {
    const bool kernel = cpu_mode == PERF_RECORD_MISC_KERNEL;
    return {kernel ? thread.kernel_space : thread.space, kernel, role, kernel || cpu_mode == PERF_RECORD_MISC_USER};
  }

  /// `time` tells which generated code was there.
  const Location& locate(View view, RuntimeAddress address, Timestamp time) {
    if (!view.is_mapped) return *unknown_;
    const std::uint32_t context = context_of(view.space, view.kernel, view.role);
    const Recent& recent = recent_slot(address, context);
    if (recent.address == address && recent.context == context) [[likely]]
      return *recent.location;
    return look_up(view.space, view.kernel, address, view.role, time);
  }
  const Location& locate(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address, Role role,
                         Timestamp time) {
    return locate(view(thread, cpu_mode, role), address, time);
  }

  /// As `locate` for a leaf, but what would be a new Location is made in `room`, and not remembered.
  const Location& locate_passing(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address, Timestamp time,
                                 Location& room);

  /// Says that `locate` is about to be asked this. The locations of a large program do not fit the CPU's caches, and
  /// fetching a batch of them side by side takes little longer than fetching one.
  void expect(const ThreadState& thread, unsigned cpu_mode, RuntimeAddress address, Role role) {
    const bool kernel = cpu_mode == PERF_RECORD_MISC_KERNEL;
    const SpaceId space = kernel ? thread.kernel_space : thread.space;
    const std::uint32_t context = context_of(space, kernel, role);
    const Recent& recent = recent_slot(address, context);
    if (recent.address != address || recent.context != context) expect_unseen(space, kernel, address, role);
  }
  void fetch_expected();

  /// `locate` in two steps, for code that is not generated. The mapping is valid until the next call, and the place is
  /// not remembered.
  const Mapping* find_mapping(SpaceId space, bool kernel, RuntimeAddress address);
  const Location& locate_once(const Mapping& mapping, FileOffset offset, Role role = Role::leaf);

  /// The variable at a data address, or else its mapping, as a function. Null where nothing is mapped.
  [[nodiscard]] const Location* locate_data(const ThreadState& thread, RuntimeAddress address);

  /// The bytes of a user-space binary just before an address; none if they are not known.
  [[nodiscard]] Bytes code_before(const ThreadState& thread, RuntimeAddress address, std::size_t size);

  /// A location that stands for no code. `name` is a literal.
  [[nodiscard]] const Location& marker(std::string_view name, const Module* module = nullptr);
  /// How to step from a user-space location to its caller; a rule of kind `missing` where that is unknown.
  [[nodiscard]] const unwind::Rule& rule(const Location& location);

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }

 private:
  /// The table starts small, as filling it would be most of the work for a tiny recording.
  static constexpr unsigned first_recent_bits = 6;
  static constexpr unsigned recent_bits = 14;
  struct Recent {
    RuntimeAddress address{};
    const Location* location = nullptr;
    std::uint32_t context = UINT32_MAX;
  };

  struct RecentUnnamed {
    const Module* module = nullptr;
    const symbols::Symbol* bounds = nullptr;
  };

  /// An offset, and the module and role.
  using Place = std::pair<FileOffset, std::uint32_t>;
  struct Expected {
    Place place;
    Recent recent;
  };

  static std::uint32_t context_of(SpaceId space, bool kernel, Role role) {
    return raw(space) << 3 | (kernel ? 4U : 0U) | raw(role);
  }
  Recent& recent_slot(RuntimeAddress address, std::uint32_t context) {
    return recent_[(raw(address) + (std::uint64_t{context} << 20)) * 0x9E3779B97F4A7C15 >> recent_shift_];
  }

  [[nodiscard]] Place place_of(const Mapping& mapping, RuntimeAddress address, Role role) const;
  void expect_unseen(SpaceId space, bool kernel, RuntimeAddress address, Role role);
  const Location& look_up_stored(const Mapping& mapping, RuntimeAddress address, Role role);
  /// A symbol, or none, and the address that it was sought at.
  struct Found {
    const symbols::Symbol* symbol = nullptr;
    std::uint64_t address = 0;
    std::optional<ElfAddress> in_binary;
    bool has_name = true;  ///< Otherwise the symbol has only a function's bounds.
  };

  [[nodiscard]] Found find_symbol(const Module& module, const ModuleSource& source, FileOffset offset, Role role);
  [[nodiscard]] const symbols::Symbol* unnamed_function(const Module& module, ElfAddress address);
  /// A module without them is one function.
  [[nodiscard]] bool has_symbols(const Module& module) const {
    return module.kind != Module::Kind::kernel_program &&
           (module.in_kernel() ? columns_.kernel_names : module.name != "[uprobes]");
  }
  const Location& location_of(const symbols::Symbol* symbol, const Module& module,
                              const symbols::Binary* binary = nullptr);
  [[nodiscard]] const symbols::Symbol* variable_at(SpaceId space, const Mapping& file, RuntimeAddress address);
  /// Null if the place needs a Location of its own.
  const Location* shared_location(const Mapping& mapping, FileOffset offset, Role role);
  const Location& look_up(SpaceId space, bool kernel, RuntimeAddress address, Role role, Timestamp time);
  const Location& look_up_generated(const Mapping& mapping, RuntimeAddress address, Role role, Timestamp time);
  void describe(Location& location, const Mapping& mapping, Role role);
  void add_source(Location& location, const symbols::Binary& binary, ElfAddress address, Role role);
  void set_function(Location& location, const Module& module, const symbols::Symbol* symbol, std::uint64_t address);
  void note_folding(Location& location, const symbols::Binary* binary);
  Location& new_location();

  const History& history_;
  Names& names_;
  Columns columns_;
  RecentThreads threads_{history_};
  std::vector<Recent> recent_;
  unsigned recent_shift_ = 64 - first_recent_bits;
  std::uint64_t misses_ = 0;
  RecentMappings mappings_{history_};
  std::vector<RecentUnnamed> recent_unnamed_;
  std::vector<Expected> expected_;
  HashMap<Place, const Location*> locations_by_place_;
  HashMap<std::tuple<const void*, RuntimeAddress, Role>, const Location*> generated_;
  HashMap<const symbols::Symbol*, const Function*> functions_;
  HashMap<std::pair<const symbols::Symbol*, const Module*>, const Location*> locations_by_symbol_;
  HashMap<const symbols::Symbol*, const symbols::Symbol*> folded_;
  HashMap<std::string_view, const Location*> markers_;
  std::deque<Location> locations_;
  std::deque<std::vector<store::InlinedCall>> inlined_;
  std::deque<unwind::Rule> rules_;
  std::vector<symbols::SourceFrame> source_frames_;
  const Location* unknown_;
};

}  // namespace hodo::replay
