/* Failures and warnings, for all of the C interfaces. */
#ifndef HODO_ERROR_H
#define HODO_ERROR_H

#include <hodo/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A function that fails gives a negative number or NULL. This then gives the failure, its cause and the remedy, until
 * the calling thread's next failure. It is "" before the first. */
HODO_API const char* hodo_error(void);

/* Something that limits how far a result can be trusted. */
typedef struct {
  const char* code; /* Stable, for scripts: "lost-samples". */
  const char* message;
  const char* remedy;
} hodo_warning;

#ifdef __cplusplus
}
#endif

#endif
