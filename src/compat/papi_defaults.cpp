// What PAPI's regions count when PAPI_EVENTS is not set.
extern const char hodo_unasked_papi_events[] = "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC";
