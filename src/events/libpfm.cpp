#include "events/libpfm.hpp"

#ifdef HODO_STATIC

namespace hodo::events::libpfm {

std::vector<PmuInfo> pmus() { return {}; }
void allow_absent_pmus() {}
std::vector<Name> names(int /*first_event*/, std::string_view /*key*/) { return {}; }
std::vector<std::uint64_t> encode(const std::string& /*specification*/) { return {}; }

}  // namespace hodo::events::libpfm

#else

#include <dlfcn.h>
#include <perfmon/pfmlib.h>

#include <cstdlib>
#include <mutex>

#include "events/table_event.hpp"

namespace hodo::events::libpfm {
namespace {

/// The installed library may know more PMUs than the header did.
constexpr int pmu_id_limit = 2048;

struct Library {
  void* handle = ::dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);

  template <class Function>
  Function* symbol(const char* name) const {
    return handle == nullptr ? nullptr : reinterpret_cast<Function*>(::dlsym(handle, name));
  }
#define HODO_LIBPFM_FUNCTION(name) decltype(pfm_##name)* name = symbol<decltype(pfm_##name)>("pfm_" #name)
  HODO_LIBPFM_FUNCTION(initialize);
  HODO_LIBPFM_FUNCTION(terminate);
  HODO_LIBPFM_FUNCTION(get_pmu_info);
  HODO_LIBPFM_FUNCTION(get_event_next);
  HODO_LIBPFM_FUNCTION(get_event_info);
  HODO_LIBPFM_FUNCTION(get_event_attr_info);
  HODO_LIBPFM_FUNCTION(get_os_event_encoding);
#undef HODO_LIBPFM_FUNCTION

  bool is_usable = handle != nullptr && initialize() == PFM_SUCCESS;
  bool allows_absent_pmus = false;
  std::mutex mutex;
};

// libpfm4's state belongs to the process, so its guard does too.
Library& library() {
  static Library instance;
  return instance;
}

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

void append_names(const Library& pfm, const pfm_event_info_t& event, std::vector<Name>& names) {
  const auto before = names.size();
  for (int index = 0; index < event.nattrs; ++index) {
    pfm_event_attr_info_t attribute{.size = sizeof attribute};
    if (pfm.get_event_attr_info(event.idx, index, PFM_OS_NONE, &attribute) != PFM_SUCCESS) continue;
    if (attribute.type != PFM_ATTR_UMASK) continue;
    names.push_back({std::string{event.name} + "." + attribute.name, text_or_empty(attribute.desc)});
  }
  if (names.size() == before) names.push_back({event.name, text_or_empty(event.desc)});
}

}  // namespace

std::vector<PmuInfo> pmus() {
  auto& pfm = library();
  const std::lock_guard lock{pfm.mutex};
  std::vector<PmuInfo> found;
  for (int id = 0; pfm.is_usable && id < pmu_id_limit; ++id) {
    pfm_pmu_info_t info{.size = sizeof info};
    // The id may lie outside the header's enum, so it is passed as the integer that it is.
    const auto get_info = reinterpret_cast<int (*)(int, pfm_pmu_info_t*)>(reinterpret_cast<void*>(pfm.get_pmu_info));
    if (get_info(id, &info) != PFM_SUCCESS) continue;
    found.push_back({info.name, info.type == PFM_PMU_TYPE_CORE, info.is_present != 0, info.first_event});
  }
  return found;
}

void allow_absent_pmus() {
  constexpr const char* variable = "LIBPFM_ENCODE_INACTIVE";
  auto& pfm = library();
  const std::lock_guard lock{pfm.mutex};
  if (!pfm.is_usable || pfm.allows_absent_pmus) return;
  pfm.allows_absent_pmus = true;
  const bool was_set = std::getenv(variable) != nullptr;
  if (!was_set) ::setenv(variable, "1", 0);
  pfm.terminate();
  pfm.is_usable = pfm.initialize() == PFM_SUCCESS;
  if (!was_set) ::unsetenv(variable);
}

std::vector<Name> names(int first_event, std::string_view key) {
  auto& pfm = library();
  const std::lock_guard lock{pfm.mutex};
  std::vector<Name> found;
  for (int index = first_event; pfm.is_usable && index != -1; index = pfm.get_event_next(index)) {
    pfm_event_info_t event{.size = sizeof event};
    if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
    if (key.empty() || key.starts_with(spelling_key(event.name))) append_names(pfm, event, found);
  }
  return found;
}

std::vector<std::uint64_t> encode(const std::string& specification) {
  auto& pfm = library();
  const std::lock_guard lock{pfm.mutex};
  std::vector<std::uint64_t> codes(8);
  pfm_pmu_encode_arg_t result{.codes = codes.data(), .size = sizeof result, .count = static_cast<int>(codes.size())};
  if (!pfm.is_usable ||
      pfm.get_os_event_encoding(specification.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result) != PFM_SUCCESS) {
    return {};
  }
  codes.resize(static_cast<std::size_t>(result.count));
  return codes;
}

}  // namespace hodo::events::libpfm

#endif
