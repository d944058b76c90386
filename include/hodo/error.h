/* The convention that counters.h, regions.h and sampler.h share.
 *
 * Failure.  A function that returns int fails with -EINVAL, or -ENOMEM. One that returns a pointer fails with NULL.
 *           hodo_error() then says why. A NULL argument is such a failure, unless the function says what it means;
 *           freeing NULL does nothing.
 * Lifetime. What you pass in is copied. What has a _free or _destroy function is yours, with all that it points to,
 *           until you call that. Anything else is lent: until the same function is next called for the same object,
 *           that object is destroyed, or the callback that received it returns.
 * Lengths.  Strings end in NUL. An array `things` has `thing_count` elements, and `counts` has `count_total`. An array
 *           for the library to fill comes with its `capacity`. Only a `size` is in bytes.
 * Warnings. A result has `warnings`, an array of hodo_warning. A sampler lists its own when asked.
 * Options.  Zero or NULL asks for the default, so use an initialiser or zero-fill the structure first. A release may
 *           add fields at the end. The inline function that takes the options passes on the sizes that your program
 *           was built with: a newer library gives the fields that you lack their defaults, and an older one refuses
 *           any that it lacks and that you set. Other languages call the _sized function themselves. */
#ifndef HODO_ERROR_H
#define HODO_ERROR_H

#include <hodo/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The calling thread's latest failure, with its cause and remedy; "" before the first. It lasts until the next. */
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
