/* Compiles as long as the headers still say all that released.inc has recorded. */
#include <rk/nats.h>
#include <rk/rk.h>
#include <rk/safetensors.h>
#include <rk/workloads/jobs.h>

#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)

#define FIELD(Struct, field, offset, ...)                                       \
    _Static_assert(offsetof(Struct, field) == (offset) &&                       \
                       HAS_TYPE(((Struct *)0)->field, __typeof__(__VA_ARGS__)), \
                   "released: " #Struct "." #field " is a " #__VA_ARGS__ " at " #offset);
#define SIZE(Struct, bytes) \
    _Static_assert(sizeof(Struct) == (bytes), "released: " #Struct " has " #bytes " bytes");
#define VALUE(name, value) _Static_assert((name) == (value), "released: " #name " is " #value);
#define CALL(name, ...) \
    _Static_assert(HAS_TYPE(name, __VA_ARGS__), "released: " #name " is " #__VA_ARGS__);

#include "released.inc"
