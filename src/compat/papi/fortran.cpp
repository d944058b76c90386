// PAPI's Fortran subroutines, under the names that gfortran, flang and ifx give them.
#include <hodo-compat/papi.h>

#include <cstring>

#include "compat/fortran_text.hpp"
#include "compat/papi/event_set.hpp"

using hodo::compat::FortranText;
using hodo::compat::to_fortran;

HODO_FORTRAN papif_multiplex_init_(int* check) { *check = PAPI_multiplex_init(); }
HODO_FORTRAN papif_hl_stop_(int* check) { *check = PAPI_hl_stop(); }
HODO_FORTRAN papif_rate_stop_(int* check) { *check = PAPI_rate_stop(); }
HODO_FORTRAN papif_register_thread_(int* check) { *check = PAPI_register_thread(); }
HODO_FORTRAN papif_unregister_thread_(int* check) { *check = PAPI_unregister_thread(); }
HODO_FORTRAN papif_shutdown_() { PAPI_shutdown(); }
HODO_FORTRAN papif_perror_(const char* prefix, size_t size) { PAPI_perror(FortranText{prefix, size}.c_str()); }
HODO_FORTRAN papif_is_initialized_(int* level) { *level = PAPI_is_initialized(); }
HODO_FORTRAN papif_num_hwctrs_(int* count) { *count = PAPI_num_hwctrs(); }
HODO_FORTRAN papif_num_cmp_hwctrs_(const int* component, int* count) { *count = PAPI_num_cmp_hwctrs(*component); }
HODO_FORTRAN papif_num_events_(const int* set, int* count) { *count = PAPI_num_events(*set); }
HODO_FORTRAN papif_get_real_cyc_(long long* time) { *time = PAPI_get_real_cyc(); }
HODO_FORTRAN papif_get_real_nsec_(long long* time) { *time = PAPI_get_real_nsec(); }
HODO_FORTRAN papif_get_real_usec_(long long* time) { *time = PAPI_get_real_usec(); }
HODO_FORTRAN papif_get_virt_cyc_(long long* time) { *time = PAPI_get_virt_cyc(); }
HODO_FORTRAN papif_get_virt_usec_(long long* time) { *time = PAPI_get_virt_usec(); }
HODO_FORTRAN papif_create_eventset_(int* set, int* check) { *check = PAPI_create_eventset(set); }
HODO_FORTRAN papif_destroy_eventset_(int* set, int* check) { *check = PAPI_destroy_eventset(set); }
HODO_FORTRAN papif_cleanup_eventset_(const int* set, int* check) { *check = PAPI_cleanup_eventset(*set); }
HODO_FORTRAN papif_start_(const int* set, int* check) { *check = PAPI_start(*set); }
HODO_FORTRAN papif_reset_(const int* set, int* check) { *check = PAPI_reset(*set); }
HODO_FORTRAN papif_set_multiplex_(const int* set, int* check) { *check = PAPI_set_multiplex(*set); }
HODO_FORTRAN papif_get_multiplex_(const int* set, int* check) { *check = PAPI_get_multiplex(*set); }
HODO_FORTRAN papif_read_(const int* set, long long* values, int* check) { *check = PAPI_read(*set, values); }
HODO_FORTRAN papif_accum_(const int* set, long long* values, int* check) { *check = PAPI_accum(*set, values); }
HODO_FORTRAN papif_stop_(const int* set, long long* values, int* check) { *check = PAPI_stop(*set, values); }
HODO_FORTRAN papif_write_(const int* set, long long* values, int* check) { *check = PAPI_write(*set, values); }
HODO_FORTRAN papif_read_ts_(const int* set, long long* values, long long* cycles, int* check) {
  *check = PAPI_read_ts(*set, values, cycles);
}
HODO_FORTRAN papif_state_(const int* set, int* state, int* check) { *check = PAPI_state(*set, state); }
HODO_FORTRAN papif_list_events_(const int* set, int* codes, int* count, int* check) {
  *check = PAPI_list_events(*set, codes, count);
}
HODO_FORTRAN papif_add_event_(const int* set, const int* code, int* check) { *check = PAPI_add_event(*set, *code); }
HODO_FORTRAN papif_add_events_(const int* set, int* codes, const int* count, int* check) {
  *check = PAPI_add_events(*set, codes, *count);
}
HODO_FORTRAN papif_add_named_event_(const int* set, const char* name, int* check, size_t size) {
  *check = PAPI_add_named_event(*set, FortranText{name, size}.c_str());
}
HODO_FORTRAN papif_remove_event_(const int* set, const int* code, int* check) {
  *check = PAPI_remove_event(*set, *code);
}
HODO_FORTRAN papif_remove_events_(const int* set, int* codes, const int* count, int* check) {
  *check = PAPI_remove_events(*set, codes, *count);
}
HODO_FORTRAN papif_remove_named_event_(const int* set, const char* name, int* check, size_t size) {
  *check = PAPI_remove_named_event(*set, FortranText{name, size}.c_str());
}
HODO_FORTRAN papif_assign_eventset_component_(const int* set, const int* component, int* check) {
  *check = PAPI_assign_eventset_component(*set, *component);
}
HODO_FORTRAN papif_query_event_(const int* code, int* check) { *check = PAPI_query_event(*code); }
HODO_FORTRAN papif_query_named_event_(const char* name, int* check, size_t size) {
  *check = PAPI_query_named_event(FortranText{name, size}.c_str());
}
HODO_FORTRAN papif_event_name_to_code_(const char* name, int* code, int* check, size_t size) {
  *check = PAPI_event_name_to_code(FortranText{name, size}.c_str(), code);
}
HODO_FORTRAN papif_enum_event_(int* code, const int* modifier, int* check) {
  *check = PAPI_enum_event(code, *modifier);
}
HODO_FORTRAN papif_set_domain_(const int* domain, int* check) { *check = PAPI_set_domain(*domain); }
HODO_FORTRAN papif_set_cmp_domain_(const int* domain, const int* component, int* check) {
  *check = PAPI_set_cmp_domain(*domain, *component);
}
HODO_FORTRAN papif_set_granularity_(const int* granularity, int* check) { *check = PAPI_set_granularity(*granularity); }
HODO_FORTRAN papif_set_cmp_granularity_(const int* granularity, const int* component, int* check) {
  *check = PAPI_set_cmp_granularity(*granularity, *component);
}
HODO_FORTRAN papif_set_debug_(const int* level, int* check) { *check = PAPI_set_debug(*level); }
HODO_FORTRAN papif_lock_(const int* lock, int* check) { *check = PAPI_lock(*lock); }
HODO_FORTRAN papif_unlock_(const int* lock, int* check) { *check = PAPI_unlock(*lock); }
HODO_FORTRAN papif_hl_region_begin_(const char* region, int* check, size_t size) {
  *check = PAPI_hl_region_begin(FortranText{region, size}.c_str());
}
HODO_FORTRAN papif_hl_read_(const char* region, int* check, size_t size) {
  *check = PAPI_hl_read(FortranText{region, size}.c_str());
}
HODO_FORTRAN papif_hl_region_end_(const char* region, int* check, size_t size) {
  *check = PAPI_hl_region_end(FortranText{region, size}.c_str());
}
HODO_FORTRAN papif_ipc_(float* real_s, float* cpu_s, long long* count, float* rate, int* check) {
  *check = PAPI_ipc(real_s, cpu_s, count, rate);
}
HODO_FORTRAN papif_epc_(const int* code, float* real_s, float* cpu_s, long long* reference, long long* cycles,
                        long long* count, float* rate, int* check) {
  *check = PAPI_epc(*code, real_s, cpu_s, reference, cycles, count, rate);
}
HODO_FORTRAN papif_flips_rate_(const int* code, float* real_s, float* cpu_s, long long* count, float* rate,
                               int* check) {
  *check = PAPI_flips_rate(*code, real_s, cpu_s, count, rate);
}
HODO_FORTRAN papif_flops_rate_(const int* code, float* real_s, float* cpu_s, long long* count, float* rate,
                               int* check) {
  *check = PAPI_flops_rate(*code, real_s, cpu_s, count, rate);
}
HODO_FORTRAN papif_library_init_(int* check) { *check = PAPI_library_init(*check); }
HODO_FORTRAN papif_thread_init_(unsigned long (*thread_id)(), int* check) { *check = PAPI_thread_init(thread_id); }
HODO_FORTRAN papif_thread_id_(unsigned long* id) { *id = PAPI_thread_id(); }
HODO_FORTRAN papif_get_clockrate_(int* megahertz) { *megahertz = PAPI_get_opt(PAPI_CLOCKRATE, nullptr); }

HODO_FORTRAN papif_get_dmem_info_(long long* values, int* check) {
  PAPI_dmem_info_t info{};
  *check = PAPI_get_dmem_info(&info);
  std::memcpy(values, &info, sizeof info);
}

HODO_FORTRAN papif_event_code_to_name_(const int* code, char* name, int* check, size_t size) {
  char text[PAPI_MAX_STR_LEN] = "";
  *check = PAPI_event_code_to_name(*code, text);
  to_fortran(text, name, size);
}

HODO_FORTRAN papif_get_event_info_(const int* code, char* symbol, char* long_text, char* short_text, int* count,
                                   char* note, int* flags, int* check, size_t symbol_size, size_t long_size,
                                   size_t short_size, size_t note_size) {
  PAPI_event_info_t info{};
  *check = PAPI_get_event_info(*code, &info);
  to_fortran(info.symbol, symbol, symbol_size);
  to_fortran(info.long_descr, long_text, long_size);
  to_fortran(info.short_descr, short_text, short_size);
  to_fortran(info.note, note, note_size);
  *count = static_cast<int>(info.count);
  *flags = info.count > 1 ? PAPI_DERIVED : 0;
}

HODO_FORTRAN papif_get_hardware_info_(int* node_cpus, int* nodes, int* cpus, int* vendor, char* vendor_name, int* model,
                                      char* model_name, float* revision, float* megahertz, size_t vendor_size,
                                      size_t model_size) {
  const PAPI_hw_info_t* known = PAPI_get_hardware_info();
  const PAPI_hw_info_t info = known != nullptr ? *known : PAPI_hw_info_t{};
  *node_cpus = info.ncpu;
  *nodes = info.nnodes;
  *cpus = info.totalcpus;
  *vendor = info.vendor;
  *model = info.model;
  *revision = info.revision;
  *megahertz = info.mhz;
  to_fortran(info.vendor_string, vendor_name, vendor_size);
  to_fortran(info.model_string, model_name, model_size);
}

HODO_FORTRAN papif_get_exe_info_(char* path, char* name, vptr_t* text_start, vptr_t* text_end, vptr_t* data_start,
                                 vptr_t* data_end, vptr_t* bss_start, vptr_t* bss_end, int* check, size_t path_size,
                                 size_t name_size) {
  const PAPI_exe_info_t* info = PAPI_get_executable_info();
  *check = info != nullptr ? PAPI_OK : PAPI_ESYS;
  if (info == nullptr) return;
  to_fortran(info->fullname, path, path_size);
  to_fortran(info->address_info.name, name, name_size);
  *text_start = info->address_info.text_start;
  *text_end = info->address_info.text_end;
  *data_start = info->address_info.data_start;
  *data_end = info->address_info.data_end;
  *bss_start = info->address_info.bss_start;
  *bss_end = info->address_info.bss_end;
}

HODO_FORTRAN papif_get_preload_(char* variable, int* check, size_t size) {
  PAPI_option_t option{};
  *check = PAPI_get_opt(PAPI_PRELOAD, &option);
  to_fortran(option.preload.lib_preload_env, variable, size);
}

HODO_FORTRAN papif_get_domain_(const int* set, int* domain, const int* mode, int* check) {
  PAPI_option_t option{.domain = {.eventset = *set}};
  const int outcome = PAPI_get_opt(*mode, &option);
  *domain = *mode == PAPI_DEFDOM ? outcome : option.domain.domain;
  *check = std::min(outcome, PAPI_OK);
}

HODO_FORTRAN papif_get_granularity_(const int* set, int* granularity, const int* mode, int* check) {
  PAPI_option_t option{.granularity = {.eventset = *set}};
  const int outcome = PAPI_get_opt(*mode, &option);
  *granularity = *mode == PAPI_DEFGRN ? outcome : option.granularity.granularity;
  *check = std::min(outcome, PAPI_OK);
}

HODO_FORTRAN papif_set_event_domain_(const int* set, const int* domain, int* check) {
  PAPI_option_t option{.domain = {.eventset = *set, .domain = *domain}};
  *check = PAPI_set_opt(PAPI_DOMAIN, &option);
}

HODO_FORTRAN papif_set_inherit_(const int* inherit, int* check) {
  hodo::papi::default_settings().inherits = *inherit != PAPI_INHERIT_NONE;
  *check = PAPI_OK;
}
