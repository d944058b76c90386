/* Older programs take LIKWID's markers from this header. The rest of its library is not provided. */
#ifndef HODO_COMPAT_LIKWID_H
#define HODO_COMPAT_LIKWID_H

/* Programs count on getting these with it. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

#endif
