/* What the public headers share. */
#ifndef HODO_API_H
#define HODO_API_H

/* Marks what libhodo exports. */
#define HODO_API __attribute__((visibility("default")))

#endif
