/* The interface of PAPI 7.0, measured by Hodoscope. Its numbers and structures are those of PAPI's binaries.
 * docs/papi-and-likwid.md says what differs. The build makes the Fortran headers from the plain numbers here. */
#ifndef HODO_COMPAT_PAPI_H
#define HODO_COMPAT_PAPI_H

/* Programs count on getting these with it. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  (((major) << 24) | ((minor) << 16) | ((revision) << 8) | (increment))
#define PAPI_VERSION_MAJOR(version) (((version) >> 24) & 0xff)
#define PAPI_VERSION_MINOR(version) (((version) >> 16) & 0xff)
#define PAPI_VERSION_REVISION(version) (((version) >> 8) & 0xff)
#define PAPI_VERSION_INCREMENT(version) ((version) & 0xff)
#define PAPI_VERSION 0x07000000
#define PAPI_VER_CURRENT 0x07000000

#define IS_PRESET(code) (((code) & PAPI_UE_MASK) == PAPI_PRESET_MASK)
#define IS_NATIVE(code) (((code) & PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_USER_DEFINED(code) (((code) & PAPI_UE_MASK) == PAPI_UE_MASK)
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
#define PAPI_descr_error(code) PAPI_strerror(code)
#define long_long long long
#define u_long_long unsigned long long

/* Results. */
#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR (-4)
#define PAPI_NUM_ERRORS 28
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2

/* States of the library, and of a set. */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4
#define PAPI_NULL (-1)
#define PAPI_STOPPED 0x01
#define PAPI_RUNNING 0x02
#define PAPI_PAUSED 0x04
#define PAPI_NOT_INIT 0x08
#define PAPI_OVERFLOWING 0x10
#define PAPI_PROFILING 0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_CPU_ATTACHED 0x100

/* What a set counts. */
#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_OTHER 0x4
#define PAPI_DOM_SUPERVISOR 0x8
#define PAPI_DOM_ALL 0xf
#define PAPI_DOM_MIN 0x1
#define PAPI_DOM_MAX 0xf
#define PAPI_DOM_HWSPEC 0x80000000
#define PAPI_GRN_THR 0x1
#define PAPI_GRN_PROC 0x2
#define PAPI_GRN_PROCG 0x4
#define PAPI_GRN_SYS 0x8
#define PAPI_GRN_SYS_CPU 0x10
#define PAPI_GRN_MIN 0x1
#define PAPI_GRN_MAX 0x10
#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1
#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1

/* Flags of PAPI_overflow and PAPI_profil. */
#define PAPI_OVERFLOW_FORCE_SW 0x40
#define PAPI_OVERFLOW_HARDWARE 0x80
#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_RANDOM 0x1
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_BUCKETS 0x38
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80
#define PAPI_PROFIL_INST_EAR 0x100

/* Threads. */
#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 0
#define PAPI_TLS_USR2 1
#define PAPI_TLS_HIGH_LEVEL 2
#define PAPI_TLS_NUM 3
#define PAPI_TLS_ALL_THREADS 0x10
#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 0
#define PAPI_LOCK_USR2 1
#define PAPI_LOCK_NUM 2

/* Options. */
#define PAPI_DETACH 1
#define PAPI_DEBUG 2
#define PAPI_MULTIPLEX 3
#define PAPI_DEFDOM 4
#define PAPI_DOMAIN 5
#define PAPI_DEFGRN 6
#define PAPI_GRANUL 7
#define PAPI_DEF_MPX_NS 8
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12
#define PAPI_PRELOAD 13
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16
#define PAPI_EXEINFO 17
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19
#define PAPI_SHLIBINFO 20
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22
#define PAPI_DATA_ADDRESS 23
#define PAPI_INSTR_ADDRESS 24
#define PAPI_DEF_ITIMER 25
#define PAPI_DEF_ITIMER_NS 26
#define PAPI_CPU_ATTACH 27
#define PAPI_INHERIT 28
#define PAPI_USER_EVENTS_FILE 29

/* Sizes. */
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_PMU_MAX 80
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MH_MAX_LEVELS 6
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4

/* Going through events, and describing them. */
#define PAPI_ENUM_EVENTS 0
#define PAPI_ENUM_ALL 0
#define PAPI_ENUM_FIRST 1
#define PAPI_PRESET_ENUM_AVAIL 2
#define PAPI_PRESET_ENUM_MSC 3
#define PAPI_PRESET_ENUM_INS 4
#define PAPI_PRESET_ENUM_IDL 5
#define PAPI_PRESET_ENUM_BR 6
#define PAPI_PRESET_ENUM_CND 7
#define PAPI_PRESET_ENUM_MEM 8
#define PAPI_PRESET_ENUM_CACH 9
#define PAPI_PRESET_ENUM_L1 10
#define PAPI_PRESET_ENUM_L2 11
#define PAPI_PRESET_ENUM_L3 12
#define PAPI_PRESET_ENUM_TLB 13
#define PAPI_PRESET_ENUM_FP 14
#define PAPI_NTV_ENUM_UMASKS 15
#define PAPI_NTV_ENUM_UMASK_COMBOS 16
#define PAPI_NTV_ENUM_IARR 17
#define PAPI_NTV_ENUM_DARR 18
#define PAPI_NTV_ENUM_OPCM 19
#define PAPI_NTV_ENUM_IEAR 20
#define PAPI_NTV_ENUM_DEAR 21
#define PAPI_NTV_ENUM_GROUPS 22
#define PAPI_PRESET_BIT_MSC 0x8
#define PAPI_PRESET_BIT_INS 0x10
#define PAPI_PRESET_BIT_IDL 0x20
#define PAPI_PRESET_BIT_BR 0x40
#define PAPI_PRESET_BIT_CND 0x80
#define PAPI_PRESET_BIT_MEM 0x100
#define PAPI_PRESET_BIT_CACH 0x200
#define PAPI_PRESET_BIT_L1 0x400
#define PAPI_PRESET_BIT_L2 0x800
#define PAPI_PRESET_BIT_L3 0x1000
#define PAPI_PRESET_BIT_TLB 0x2000
#define PAPI_PRESET_BIT_FP 0x4000
#define PAPI_DERIVED 1
#define PAPI_LOCATION_CORE 0
#define PAPI_LOCATION_CPU 1
#define PAPI_LOCATION_PACKAGE 2
#define PAPI_LOCATION_UNCORE 3
#define PAPI_DATATYPE_INT64 0
#define PAPI_DATATYPE_UINT64 1
#define PAPI_DATATYPE_FP64 2
#define PAPI_DATATYPE_BIT64 3
#define PAPI_VALUETYPE_RUNNING_SUM 0
#define PAPI_VALUETYPE_ABSOLUTE 1
#define PAPI_TIMESCOPE_SINCE_START 0
#define PAPI_TIMESCOPE_SINCE_LAST 1
#define PAPI_TIMESCOPE_UNTIL_NEXT 2
#define PAPI_TIMESCOPE_POINT 3
#define PAPI_UPDATETYPE_ARBITRARY 0
#define PAPI_UPDATETYPE_PUSH 1
#define PAPI_UPDATETYPE_PULL 2
#define PAPI_UPDATETYPE_FIXEDFREQ 3

/* The machine. */
#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_SUN 5
#define PAPI_VENDOR_FREESCALE 6
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_MIPS 8
#define PAPI_VENDOR_ARM_ARM 0x41
#define PAPI_VENDOR_ARM_BROADCOM 0x42
#define PAPI_VENDOR_ARM_CAVIUM 0x43
#define PAPI_VENDOR_ARM_FUJITSU 0x46
#define PAPI_VENDOR_ARM_HISILICON 0x48
#define PAPI_VENDOR_ARM_APM 0x50
#define PAPI_VENDOR_ARM_QUALCOMM 0x51
#define PAPI_MH_TYPE_EMPTY 0
#define PAPI_MH_TYPE_INST 0x1
#define PAPI_MH_TYPE_DATA 0x2
#define PAPI_MH_TYPE_UNIFIED 0x3
#define PAPI_MH_TYPE_VECTOR 0x4
#define PAPI_MH_TYPE_TRACE 0x8
#define PAPI_MH_TYPE_WT 0
#define PAPI_MH_TYPE_WB 0x10
#define PAPI_MH_TYPE_UNKNOWN 0
#define PAPI_MH_TYPE_LRU 0x100
#define PAPI_MH_TYPE_PSEUDO_LRU 0x200
#define PAPI_MH_TYPE_FIFO 0x400
#define PAPI_MH_TYPE_TLB 0x1000
#define PAPI_MH_TYPE_PREF 0x2000
#define PAPI_MH_TYPE_RD_ALLOC 0x10000
#define PAPI_MH_TYPE_WR_ALLOC 0x20000
#define PAPI_MH_TYPE_RW_ALLOC 0x40000
#define PAPI_MH_CACHE_TYPE(type) ((type) & 0xf)
#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type) & 0xf0)
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type) & 0xf00)
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type) & 0xf0000)

/* Places in the array of PAPIF_get_dmem_info. */
#define PAPIF_DMEM_VMPEAK 1
#define PAPIF_DMEM_VMSIZE 2
#define PAPIF_DMEM_RESIDENT 3
#define PAPIF_DMEM_HIGH_WATER 4
#define PAPIF_DMEM_SHARED 5
#define PAPIF_DMEM_TEXT 6
#define PAPIF_DMEM_LIBRARY 7
#define PAPIF_DMEM_HEAP 8
#define PAPIF_DMEM_LOCKED 9
#define PAPIF_DMEM_STACK 10
#define PAPIF_DMEM_PAGESIZE 11
#define PAPIF_DMEM_PTE 12
#define PAPIF_DMEM_MAXVAL 12

#ifdef __cplusplus
extern "C" {
#endif

typedef void* vptr_t;
typedef unsigned long PAPI_thread_id_t;
typedef char* PAPI_user_defined_events_file_t;
typedef int (*PAPI_debug_handler_t)(int code);
/* Bit N of `which` stands for the set's Nth event. `context` is a ucontext_t. */
typedef void (*PAPI_overflow_handler_t)(int set, void* address, long long which, void* context);

typedef struct {
  int num;
  PAPI_thread_id_t* id;
  void** data;
} PAPI_all_thr_spec_t;
typedef struct {
  void* pr_base;
  unsigned pr_size;
  vptr_t pr_off;
  unsigned pr_scale;
} PAPI_sprofil_t;

typedef struct {
  unsigned int event_code;
  char symbol[PAPI_HUGE_STR_LEN], short_descr[PAPI_MIN_STR_LEN], long_descr[PAPI_HUGE_STR_LEN];
  int component_index;
  char units[PAPI_MIN_STR_LEN];
  int location, data_type, value_type, timescope, update_type, update_freq;
  unsigned int count; /* The counters that a preset takes; 0 if this machine cannot count it. */
  unsigned int event_type;
  char derived[PAPI_MIN_STR_LEN], postfix[PAPI_2MAX_STR_LEN];
  unsigned int code[PAPI_MAX_INFO_TERMS];
  char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
  char note[PAPI_HUGE_STR_LEN];
} PAPI_event_info_t;

typedef struct {
  char name[PAPI_MAX_STR_LEN], short_name[PAPI_MIN_STR_LEN], description[PAPI_MAX_STR_LEN];
  char version[PAPI_MIN_STR_LEN], support_version[PAPI_MIN_STR_LEN], kernel_version[PAPI_MIN_STR_LEN];
  char disabled_reason[PAPI_HUGE_STR_LEN];
  int disabled, initialized, CmpIdx, num_cntrs, num_mpx_cntrs, num_preset_events, num_native_events;
  int default_domain, available_domains, default_granularity, available_granularities, hardware_intr_sig,
      component_type;
  char* pmu_names[PAPI_PMU_MAX];
  int reserved[8];
  unsigned int hardware_intr : 1, precise_intr : 1, posix1b_timers : 1, kernel_profile : 1, kernel_multiplex : 1;
  unsigned int fast_counter_read : 1, fast_real_timer : 1, fast_virtual_timer : 1, attach : 1, attach_must_ptrace : 1;
  unsigned int cntr_umasks : 1, cpu : 1, inherit : 1, reserved_bits : 19;
} PAPI_component_info_t;

typedef struct {
  char name[PAPI_HUGE_STR_LEN];
  vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;
typedef struct {
  char fullname[PAPI_HUGE_STR_LEN];
  PAPI_address_map_t address_info;
} PAPI_exe_info_t;
typedef struct {
  PAPI_address_map_t* map;
  int count;
} PAPI_shlib_info_t;
/* In KiB, but for `pagesize`. */
typedef struct {
  long long peak, size, resident, high_water_mark, shared, text, library, heap, locked, stack, pagesize, pte;
} PAPI_dmem_info_t;

typedef struct {
  int type, num_entries, page_size, associativity;
} PAPI_mh_tlb_info_t;
typedef struct {
  int type, size, line_size, num_lines, associativity;
} PAPI_mh_cache_info_t;
typedef struct {
  PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
  PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;
typedef struct {
  int levels;
  PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;
typedef struct {
  int ncpu, threads, cores; /* In a memory node, a core and a socket. */
  int sockets, nnodes, totalcpus, vendor;
  char vendor_string[PAPI_MAX_STR_LEN];
  int model;
  char model_string[PAPI_MAX_STR_LEN];
  float revision;
  int cpuid_family, cpuid_model, cpuid_stepping, cpu_max_mhz, cpu_min_mhz;
  PAPI_mh_info_t mem_hierarchy;
  int virtualized;
  char virtual_vendor_string[PAPI_MAX_STR_LEN], virtual_vendor_version[PAPI_MAX_STR_LEN];
  float mhz;
  int clock_mhz, reserved[8];
} PAPI_hw_info_t;

typedef struct {
  char lib_preload_env[PAPI_MAX_STR_LEN], lib_preload_sep, lib_dir_env[PAPI_MAX_STR_LEN], lib_dir_sep;
} PAPI_preload_info_t;
typedef struct {
  int level;
  PAPI_debug_handler_t handler;
} PAPI_debug_option_t;
typedef struct {
  int eventset, inherit;
} PAPI_inherit_option_t;
typedef struct {
  int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;
typedef struct {
  int def_cidx, eventset, domain;
} PAPI_domain_option_t;
typedef struct {
  int eventset;
  unsigned long tid;
} PAPI_attach_option_t;
typedef struct {
  int eventset;
  unsigned int cpu_num;
} PAPI_cpu_option_t;
typedef struct {
  int eventset, ns, flags;
} PAPI_multiplex_option_t;
typedef struct {
  int itimer_num, itimer_sig, ns, flags;
} PAPI_itimer_option_t;
typedef struct {
  int eventset;
  vptr_t start, end;
  int start_off, end_off;
} PAPI_addr_range_option_t;
typedef union {
  PAPI_preload_info_t preload;
  PAPI_debug_option_t debug;
  PAPI_inherit_option_t inherit;
  PAPI_granularity_option_t granularity, defgranularity;
  PAPI_domain_option_t domain, defdomain;
  PAPI_attach_option_t attach;
  PAPI_cpu_option_t cpu;
  PAPI_multiplex_option_t multiplex;
  PAPI_itimer_option_t itimer;
  PAPI_hw_info_t* hw_info;
  PAPI_shlib_info_t* shlib_info;
  PAPI_exe_info_t* exe_info;
  PAPI_component_info_t* cmp_info;
  PAPI_addr_range_option_t addr;
  PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

#pragma GCC visibility push(default)

int PAPI_library_init(int version);
int PAPI_is_initialized(void);
/* Ends every set. */
void PAPI_shutdown(void);
char* PAPI_strerror(int code);
void PAPI_perror(const char* prefix);
int PAPI_set_debug(int level);

int PAPI_hl_region_begin(const char* region);
/* Charges what the open region has cost so far to a row of its own, named "REGION (read)". */
int PAPI_hl_read(const char* region);
/* This and PAPI_hl_read give PAPI_EINVAL if the thread is being measured and has no such region open. */
int PAPI_hl_region_end(const char* region);
/* Gives back the calling thread's counters, until it next begins a region. */
int PAPI_hl_stop(void);

/* A set counts the thread that starts it, in user mode, unless it is told otherwise. */
int PAPI_create_eventset(int* set);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int* set);
/* PAPI_ECNFLCT if the set has the event already, or has no counter left and is not multiplexed. */
int PAPI_add_event(int set, int code);
int PAPI_add_named_event(int set, const char* name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char* name);
/* If some succeed before a failure, these give their number. */
int PAPI_add_events(int set, int* codes, int count);
int PAPI_remove_events(int set, int* codes, int count);
int PAPI_num_events(int set);
int PAPI_list_events(int set, int* codes, int* count);
int PAPI_state(int set, int* state);
/* A reading that would be an estimate gives PAPI_ECLOST, unless the set is multiplexed. */
int PAPI_start(int set);
int PAPI_read(int set, long long* values);
int PAPI_read_ts(int set, long long* values, long long* cycles);
int PAPI_accum(int set, long long* values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long* values);
/* PAPI_ENOSUPP: Linux lets nobody write a counter. */
int PAPI_write(int set, long long* values);

int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);
int PAPI_attach(int set, unsigned long thread);
int PAPI_detach(int set);
/* These four are for sets that have no events yet. */
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);
int PAPI_set_opt(int option, PAPI_option_t* value);
int PAPI_get_opt(int option, PAPI_option_t* value);
int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component);

/* The handler runs in a signal handler for SIGTRAP, and may read, reset, stop and start its own set. A `threshold` of 0
 * ends the sampling of that event. */
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long which, int* indices, int* count);
int PAPI_profil(void* buckets, unsigned bytes, vptr_t start, unsigned scale, int set, int code, int threshold,
                int flags);
int PAPI_sprofil(PAPI_sprofil_t* ranges, int count, int set, int code, int threshold, int flags);

/* The first call starts counting. Each later one gives the figures since the call before. */
int PAPI_ipc(float* real_s, float* cpu_s, long long* instructions, float* ipc);
int PAPI_epc(int code, float* real_s, float* cpu_s, long long* reference, long long* cycles, long long* events,
             float* epc);
int PAPI_flips_rate(int code, float* real_s, float* cpu_s, long long* instructions, float* millions_a_second);
int PAPI_flops_rate(int code, float* real_s, float* cpu_s, long long* operations, float* millions_a_second);
int PAPI_rate_stop(void);

int PAPI_event_name_to_code(const char* name, int* code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char* name);
int PAPI_query_event(int code);
int PAPI_query_named_event(const char* name);
int PAPI_get_event_info(int code, PAPI_event_info_t* info);
int PAPI_enum_event(int* code, int modifier);
int PAPI_enum_cmp_event(int* code, int modifier, int component);

/* There is one component, "perf_event". Any other gives PAPI_ENOCMP. */
int PAPI_num_components(void);
const PAPI_component_info_t* PAPI_get_component_info(int component);
int PAPI_get_component_index(const char* name);
int PAPI_get_event_component(int code);
int PAPI_get_eventset_component(int set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char* name);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);
int PAPI_enum_dev_type(int modifier, void** handle);
int PAPI_get_dev_type_attr(void* handle, int attribute, void* value);
int PAPI_get_dev_attr(void* handle, int device, int attribute, void* value);

const PAPI_hw_info_t* PAPI_get_hardware_info(void);
const PAPI_exe_info_t* PAPI_get_executable_info(void);
/* Valid until the thread's next call. */
const PAPI_shlib_info_t* PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t* info);

/* Cycles are those of the CPU's steady timer. "virt" is the thread's CPU time. */
long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

int PAPI_thread_init(unsigned long (*thread_id)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_list_threads(unsigned long* ids, int* count);
int PAPI_set_thr_specific(int tag, void* data);
int PAPI_get_thr_specific(int tag, void** data);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
