// PAPI_set_opt, PAPI_get_opt, and the calls that are short for them.
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "compat/papi/event_set.hpp"
#include "compat/papi/library.hpp"
#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

template <class Field>
void set_field(int set, Field Settings::* field, std::type_identity_t<Field> value) {
  Settings settings = set_of(set).settings();
  settings.*field = value;
  set_of(set).change(settings);
}

int checked_domain(int domain) {
  require((domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) != 0 && (domain & ~PAPI_DOM_ALL) == 0);
  return domain == PAPI_DOM_ALL ? domain & ~PAPI_DOM_OTHER : domain;
}

int checked_granularity(int granularity) {
  require(granularity == PAPI_GRN_THR || granularity == PAPI_GRN_SYS);
  return granularity;
}

int kernel_turn_ns() {
  const auto text = read_attribute("/sys/bus/event_source/devices/software/perf_event_mux_interval_ms");
  return static_cast<int>(parse_unsigned(text.value_or("")).value_or(0)) * 1'000'000;
}

void set_option(int option, const PAPI_option_t& value) {
  switch (option) {
    case PAPI_DEFDOM: default_settings().domain = checked_domain(value.defdomain.domain); return;
    case PAPI_DEFGRN: default_settings().granularity = checked_granularity(value.defgranularity.granularity); return;
    case PAPI_DOMAIN: return set_field(value.domain.eventset, &Settings::domain, checked_domain(value.domain.domain));
    case PAPI_GRANUL:
      return set_field(value.granularity.eventset, &Settings::granularity,
                       checked_granularity(value.granularity.granularity));
    case PAPI_ATTACH: return set_field(value.attach.eventset, &Settings::thread, static_cast<int>(value.attach.tid));
    case PAPI_DETACH: return set_field(value.attach.eventset, &Settings::thread, std::nullopt);
    case PAPI_CPU_ATTACH: return set_field(value.cpu.eventset, &Settings::cpu, static_cast<int>(value.cpu.cpu_num));
    case PAPI_INHERIT:
      return set_field(value.inherit.eventset, &Settings::inherits, value.inherit.inherit != PAPI_INHERIT_NONE);
    case PAPI_MULTIPLEX:
      require((set_of(value.multiplex.eventset).state() & PAPI_OVERFLOWING) == 0);
      return set_field(value.multiplex.eventset, &Settings::is_multiplexed, true);
    case PAPI_DEBUG:
      require(PAPI_set_debug(value.debug.level) == PAPI_OK);
      debug_option() = value.debug;
      return;
    // They tune a timer that PAPI does not use either where the kernel multiplexes.
    case PAPI_DEF_MPX_NS:
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS: return;
    case PAPI_DATA_ADDRESS:
    case PAPI_INSTR_ADDRESS:
    case PAPI_USER_EVENTS_FILE: throw Failure{PAPI_ENOSUPP};
    default: throw Failure{PAPI_EINVAL};
  }
}

template <class Info>
int point_at(Info*& field, const Info* info) {
  field = const_cast<Info*>(info);  // PAPI's union has no const.
  return info != nullptr ? PAPI_OK : PAPI_ESYS;
}

int fill_option(int option, PAPI_option_t& value) {
  switch (option) {
    case PAPI_DOMAIN: value.domain.domain = set_of(value.domain.eventset).settings().domain; return PAPI_OK;
    case PAPI_GRANUL:
      value.granularity.granularity = set_of(value.granularity.eventset).settings().granularity;
      return PAPI_OK;
    case PAPI_INHERIT:
      value.inherit.inherit = set_of(value.inherit.eventset).settings().inherits ? 1 : 0;
      return PAPI_OK;
    case PAPI_ATTACH:
    case PAPI_DETACH: {
      const auto thread = set_of(value.attach.eventset).settings().thread;
      value.attach.tid = static_cast<unsigned long>(thread.value_or(0));
      return thread.has_value() == (option == PAPI_ATTACH) ? 1 : 0;
    }
    case PAPI_CPU_ATTACH: {
      const auto cpu = set_of(value.cpu.eventset).settings().cpu;
      value.cpu.cpu_num = static_cast<unsigned>(cpu.value_or(0));
      return cpu ? 1 : 0;
    }
    case PAPI_MULTIPLEX:
      value.multiplex = {value.multiplex.eventset, kernel_turn_ns()};
      return PAPI_get_multiplex(value.multiplex.eventset);
    case PAPI_DEF_MPX_NS: value.multiplex.ns = kernel_turn_ns(); return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS: value.itimer = {.ns = kernel_turn_ns()}; return PAPI_OK;
    case PAPI_DEBUG: value.debug = debug_option(); return PAPI_OK;
    case PAPI_PRELOAD: value.preload = {"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'}; return PAPI_OK;
    case PAPI_HWINFO: return point_at(value.hw_info, PAPI_get_hardware_info());
    case PAPI_EXEINFO: return point_at(value.exe_info, PAPI_get_executable_info());
    case PAPI_SHLIBINFO: return point_at(value.shlib_info, PAPI_get_shared_lib_info());
    case PAPI_COMPONENTINFO: return point_at(value.cmp_info, PAPI_get_component_info(0));
    default: throw Failure{PAPI_EINVAL};
  }
}

}  // namespace
}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_set_opt(int option, PAPI_option_t* value) {
  return guarded([&] { set_option(option, *given(value)); });
}

int PAPI_get_opt(int option, PAPI_option_t* value) {
  return guarded([&] {
    switch (option) {
      case PAPI_LIB_VERSION: return PAPI_VERSION;
      case PAPI_DEFDOM: return default_settings().domain;
      case PAPI_DEFGRN: return default_settings().granularity;
      case PAPI_MAX_HWCTRS: return PAPI_num_hwctrs();
      case PAPI_MAX_MPX_CTRS: return most_multiplexed_events;
      case PAPI_CLOCKRATE: return given(PAPI_get_hardware_info())->cpu_max_mhz;
      case PAPI_MAX_CPUS: return given(PAPI_get_hardware_info())->ncpu;
      default: return fill_option(option, *given(value));
    }
  });
}

int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component) {
  return component == 0 ? PAPI_get_opt(option, value) : status(PAPI_ENOCMP);
}

int PAPI_set_domain(int domain) {
  return guarded([&] { set_option(PAPI_DEFDOM, {.defdomain = {.domain = domain}}); });
}

int PAPI_set_cmp_domain(int domain, int component) {
  return component == 0 ? PAPI_set_domain(domain) : status(PAPI_ENOCMP);
}

int PAPI_set_granularity(int granularity) {
  return guarded([&] { set_option(PAPI_DEFGRN, {.defgranularity = {.granularity = granularity}}); });
}

int PAPI_set_cmp_granularity(int granularity, int component) {
  return component == 0 ? PAPI_set_granularity(granularity) : status(PAPI_ENOCMP);
}

int PAPI_set_multiplex(int set) {
  return guarded([&] { set_option(PAPI_MULTIPLEX, {.multiplex = {set}}); });
}

int PAPI_get_multiplex(int set) {
  return guarded([&] { return set_of(set).settings().is_multiplexed; });
}

int PAPI_attach(int set, unsigned long thread) {
  return guarded([&] { set_option(PAPI_ATTACH, {.attach = {set, thread}}); });
}

int PAPI_detach(int set) {
  return guarded([&] { set_option(PAPI_DETACH, {.attach = {set}}); });
}
