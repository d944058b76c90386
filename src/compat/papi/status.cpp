#include "compat/papi/status.hpp"

#include <cstdio>
#include <cstdlib>

namespace hodo::papi {
namespace {

constinit thread_local int last_error = PAPI_OK;

const char* text_of(int code) {
  switch (code) {
    case PAPI_OK: return "no error";
    case PAPI_EINVAL: return "bad argument, or no such region is open on this thread";
    case PAPI_ENOMEM: return "out of memory";
    case PAPI_ESYS: return "the counters could not be opened or read";
    case PAPI_ECMP:
    case PAPI_ENOSUPP:
    case PAPI_ENOIMPL: return "Linux's counters cannot do that";
    case PAPI_ECLOST: return "an event had no counter for part of the time; count fewer, or call PAPI_set_multiplex";
    case PAPI_ENOEVNT: return "this machine cannot count that event; see 'hodo list'";
    case PAPI_ECNFLCT: return "the event is in the set already, or no counter is left; see PAPI_set_multiplex";
    case PAPI_ENOTRUN: return "the event set has not been started";
    case PAPI_EISRUN: return "the event set must be stopped first";
    case PAPI_ENOEVST: return "there is no such event set";
    case PAPI_ENOTPRESET: return "there is no such preset";
    case PAPI_EPERM: return "this user may not count that; see 'hodo doctor'";
    case PAPI_ENOINIT: return "that must come before PAPI_library_init";
    case PAPI_ENOCMP: return "Hodoscope has only the component perf_event: those for GPUs and the rest are absent";
    case PAPI_ECMP_DISABLED: return "the program has disabled the component";
    default: return code < 0 && code > -PAPI_NUM_ERRORS ? "an error that Hodoscope never gives" : nullptr;
  }
}

}  // namespace

PAPI_debug_option_t& debug_option() {
  static constinit PAPI_debug_option_t option{PAPI_QUIET, nullptr};
  return option;
}

int status(int code) noexcept {
  if (code >= 0) return code;
  last_error = code;
  const auto [level, handler] = debug_option();
  if (handler != nullptr) return handler(code);
  if (level != PAPI_QUIET) PAPI_perror("PAPI");
  if (level == PAPI_VERB_ESTOP) std::exit(-code);
  return code;
}

}  // namespace hodo::papi

char* PAPI_strerror(int code) {
  return const_cast<char*>(hodo::papi::text_of(code));  // PAPI's signature has no const.
}

void PAPI_perror(const char* prefix) {
  const bool has_prefix = prefix != nullptr && *prefix != '\0';
  const char* text = PAPI_strerror(hodo::papi::last_error);
  std::fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "",
               text != nullptr ? text : "unknown error");
}

int PAPI_set_debug(int level) {
  if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP) return hodo::papi::status(PAPI_EINVAL);
  hodo::papi::debug_option().level = level;
  return PAPI_OK;
}
