/* PAPI's event sets and its high-level interface, measured by Hodoscope. For the second, run the program under
 * 'hodo stat --regions', or by itself with PAPI_EVENTS set. docs/regions.md says what is left out. */
#ifndef HODO_COMPAT_PAPI_H
#define HODO_COMPAT_PAPI_H

/* Programs count on getting these with it. */
#include <limits.h>
#include <sys/types.h>

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  (((major) << 24) | ((minor) << 16) | ((revision) << 8) | (increment))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECLOST (-5)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)

#define PAPI_NULL (-1)
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_STOPPED 0x01
#define PAPI_RUNNING 0x02
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_ALL 0xf
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_PRESET_MASK ((int)0x80000000)
#define PAPI_NATIVE_MASK ((int)0x40000000)

/* The presets after the first, in the order of their codes. */
/* clang-format off */
#define HODO_PAPI_PRESETS(X) \
  X(PAPI_L1_ICM) X(PAPI_L2_DCM) X(PAPI_L2_ICM) X(PAPI_L3_DCM) X(PAPI_L3_ICM) \
  X(PAPI_L1_TCM) X(PAPI_L2_TCM) X(PAPI_L3_TCM) X(PAPI_CA_SNP) X(PAPI_CA_SHR) X(PAPI_CA_CLN) \
  X(PAPI_CA_INV) X(PAPI_CA_ITV) X(PAPI_L3_LDM) X(PAPI_L3_STM) X(PAPI_BRU_IDL) X(PAPI_FXU_IDL) \
  X(PAPI_FPU_IDL) X(PAPI_LSU_IDL) X(PAPI_TLB_DM) X(PAPI_TLB_IM) X(PAPI_TLB_TL) X(PAPI_L1_LDM) \
  X(PAPI_L1_STM) X(PAPI_L2_LDM) X(PAPI_L2_STM) X(PAPI_BTAC_M) X(PAPI_PRF_DM) X(PAPI_L3_DCH) \
  X(PAPI_TLB_SD) X(PAPI_CSR_FAL) X(PAPI_CSR_SUC) X(PAPI_CSR_TOT) X(PAPI_MEM_SCY) X(PAPI_MEM_RCY) \
  X(PAPI_MEM_WCY) X(PAPI_STL_ICY) X(PAPI_FUL_ICY) X(PAPI_STL_CCY) X(PAPI_FUL_CCY) X(PAPI_HW_INT) \
  X(PAPI_BR_UCN) X(PAPI_BR_CN) X(PAPI_BR_TKN) X(PAPI_BR_NTK) X(PAPI_BR_MSP) X(PAPI_BR_PRC) \
  X(PAPI_FMA_INS) X(PAPI_TOT_IIS) X(PAPI_TOT_INS) X(PAPI_INT_INS) X(PAPI_FP_INS) X(PAPI_LD_INS) \
  X(PAPI_SR_INS) X(PAPI_BR_INS) X(PAPI_VEC_INS) X(PAPI_RES_STL) X(PAPI_FP_STAL) X(PAPI_TOT_CYC) \
  X(PAPI_LST_INS) X(PAPI_SYC_INS) X(PAPI_L1_DCH) X(PAPI_L2_DCH) X(PAPI_L1_DCA) X(PAPI_L2_DCA) \
  X(PAPI_L3_DCA) X(PAPI_L1_DCR) X(PAPI_L2_DCR) X(PAPI_L3_DCR) X(PAPI_L1_DCW) X(PAPI_L2_DCW) \
  X(PAPI_L3_DCW) X(PAPI_L1_ICH) X(PAPI_L2_ICH) X(PAPI_L3_ICH) X(PAPI_L1_ICA) X(PAPI_L2_ICA) \
  X(PAPI_L3_ICA) X(PAPI_L1_ICR) X(PAPI_L2_ICR) X(PAPI_L3_ICR) X(PAPI_L1_ICW) X(PAPI_L2_ICW) \
  X(PAPI_L3_ICW) X(PAPI_L1_TCH) X(PAPI_L2_TCH) X(PAPI_L3_TCH) X(PAPI_L1_TCA) X(PAPI_L2_TCA) \
  X(PAPI_L3_TCA) X(PAPI_L1_TCR) X(PAPI_L2_TCR) X(PAPI_L3_TCR) X(PAPI_L1_TCW) X(PAPI_L2_TCW) \
  X(PAPI_L3_TCW) X(PAPI_FML_INS) X(PAPI_FAD_INS) X(PAPI_FDV_INS) X(PAPI_FSQ_INS) X(PAPI_FNV_INS) \
  X(PAPI_FP_OPS) X(PAPI_SP_OPS) X(PAPI_DP_OPS) X(PAPI_VEC_SP) X(PAPI_VEC_DP) X(PAPI_REF_CYC)
/* clang-format on */
#define HODO_PAPI_ENUMERATOR(name) name,
enum { PAPI_L1_DCM = INT_MIN, HODO_PAPI_PRESETS(HODO_PAPI_ENUMERATOR) HODO_PAPI_END_OF_PRESETS };

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int PAPI_hl_region_begin(const char* region);
/* Charges what the open region has cost so far to a row of its own, named "REGION (read)". */
int PAPI_hl_read(const char* region);
/* This and PAPI_hl_read give PAPI_EINVAL if the thread is being measured and has no such region open. */
int PAPI_hl_region_end(const char* region);
/* Gives back the calling thread's counters, until it next begins a region. */
int PAPI_hl_stop(void);

/* An event set belongs to the thread that adds its events. It counts user mode only, unless PAPI_set_domain came before
 * its creation. A reading that would be an estimate gives PAPI_ECLOST, unless the set is multiplexed. */
int PAPI_create_eventset(int* set);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int* set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_set_domain(int domain);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
int PAPI_attach(int set, unsigned long thread);
int PAPI_detach(int set);
int PAPI_add_event(int set, int code);
int PAPI_add_events(int set, int* codes, int count);
int PAPI_add_named_event(int set, const char* name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char* name);
int PAPI_num_events(int set);
int PAPI_list_events(int set, int* codes, int* count);
int PAPI_state(int set, int* state);
int PAPI_start(int set);
int PAPI_read(int set, long long* values);
int PAPI_accum(int set, long long* values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long* values);

int PAPI_event_name_to_code(const char* name, int* code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char* name);
int PAPI_query_event(int code);
int PAPI_query_named_event(const char* name);

long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* There is nothing to initialise, so these only check their arguments. */
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_is_initialized(void);
int PAPI_library_init(int version);
int PAPI_thread_init(unsigned long (*thread_id)(void));

void PAPI_shutdown(void);
char* PAPI_strerror(int code);
void PAPI_perror(const char* prefix);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
