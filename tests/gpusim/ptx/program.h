/* A PTX module, decoded for running. */
#ifndef GPUSIM_PROGRAM_H
#define GPUSIM_PROGRAM_H

#include "base/support.h"

enum { WARP_SIZE = 32, MAX_OPERANDS = 8 };

/* Register 0 takes results that nobody reads. Predicates have registers of their own. */
enum { SINK = 0 };
enum { PREDICATE_TRUE, PREDICATE_FALSE, PREDICATE_SINK, FIRST_PREDICATE };

/* Where things lie in the shared space and among generic addresses. */
enum { STATIC_SHARED_BASE = 0x400, DYNAMIC_SHARED_BASE = 0x800000 };
#define FUNCTION_WINDOW 0x1c0000000000u
#define PARAM_WINDOW 0x1d0000000000u
#define LOCAL_WINDOW 0x1e0000000000u
#define SHARED_WINDOW 0x1f0000000000u

enum type {
    TYPE_NONE,
    TYPE_B8,
    TYPE_U8,
    TYPE_S8,
    TYPE_B16,
    TYPE_U16,
    TYPE_S16,
    TYPE_B32,
    TYPE_U32,
    TYPE_S32,
    TYPE_B64,
    TYPE_U64,
    TYPE_S64,
    TYPE_B128,
    TYPE_F16,
    TYPE_F16X2,
    TYPE_BF16,
    TYPE_BF16X2,
    TYPE_F32,
    TYPE_F64,
    TYPE_PRED,
};

enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CONST, SPACE_PARAM };

/* A weak access has no scope. */
enum scope { SCOPE_NONE, SCOPE_BLOCK, SCOPE_GPU, SCOPE_SYSTEM };

enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP };

enum flow {
    FLOW_NEXT,   /* goes on to the next instruction */
    FLOW_BRANCH, /* the warp's own loop handles it */
    FLOW_WARP,   /* from here down, `run` decides when and where its lanes go on */
    FLOW_BARRIER,
    FLOW_CALL,
    FLOW_TABLE,
    FLOW_LEAVE,
};

struct warp;
struct instruction;
typedef void run_fn(struct warp *warp, const struct instruction *in, uint32_t lanes);

struct span {
    uint32_t offset, size;
};

struct call_site {
    const struct function *caller, *callee; /* no callee: operand 0 points to it */
    struct span result, *arguments;         /* in the caller's frame */
    uint32_t argument_count;
};

struct instruction {
    run_fn *run;
    uint32_t guard, guard_flip;
    uint32_t rank; /* lanes that have diverged run in this order, and so meet again */
    uint32_t target;

    /* Results first. A negative operand is the complement of an index among the constants. */
    int32_t operands[MAX_OPERANDS];
    uint8_t results, count;
    uint8_t predicates, negated; /* a bit for each operand */

    uint8_t flow, type, source_type, rounding, space, scope;
    uint8_t size, elements; /* of a memory access: the bytes in one scalar, and how many */
    uint8_t mode, variant;  /* each family of instructions has its own use for these */
    bool acquires, releases, flushes_subnormals, saturates, is_move;

    uint64_t value_mask, sign_bit; /* of the source type, for `extend` */
    uint64_t offset;

    struct call_site *call;
    uint32_t *table, table_size;
    uint32_t line, source_file, source_line;
};

struct function {
    char *name;
    struct module *module;
    uint32_t index;
    bool is_kernel, is_defined, is_loaded;
    uint32_t first, end; /* instructions */
    uint32_t first_register, end_register, first_predicate, end_predicate;
    uint32_t frame_register, frame_size, frame_alignment;
    struct span result, *parameters;
    uint32_t parameter_count, parameter_bytes;
    struct span *shared; /* the static shared variables that it names */
    uint32_t shared_count;

    /* Kernels only; these take in every function that the kernel can reach. */
    uint32_t shared_bytes, shared_begin, shared_end, local_bytes, stack_bytes;
    uint32_t max_threads, required_threads, min_blocks, max_registers, max_dynamic_shared;
};

struct variable {
    char *name;
    struct range *range;
};

struct module {
    struct instruction *code;
    struct function **functions;
    struct variable *variables;
    uint64_t (*constants)[WARP_SIZE];
    char **files;
    uint32_t code_size, function_count, variable_count, constant_count, file_count;
    uint32_t register_count, predicate_count, target;

    int device;
    struct context *context;
    struct module *next;
};

/* Gives the PTX in a fatbin or a text, or else null and a CUDA error. If it had to make a copy, it
 * also sets `copy`, for the caller to free. */
const char *image_text(const void *image, char **copy, int *error);

/* Dies on anything that it cannot run. Gives null if device memory runs out. */
struct module *module_parse(int device, const char *text);
void module_free(struct module *module);

unsigned type_size(enum type type);

static inline bool type_is_integer(enum type type)
{
    return type >= TYPE_B8 && type <= TYPE_S64;
}

static inline bool type_is_signed(enum type type)
{
    return type == TYPE_S8 || type == TYPE_S16 || type == TYPE_S32 || type == TYPE_S64;
}

static inline bool type_is_float(enum type type)
{
    return type >= TYPE_F16 && type <= TYPE_F64;
}

/* The bits of a register above its type are junk, so every reader trims or extends. */
static inline uint64_t extend(uint64_t value, uint64_t value_mask, uint64_t sign_bit)
{
    return ((value & value_mask) ^ sign_bit) - sign_bit;
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

#endif
