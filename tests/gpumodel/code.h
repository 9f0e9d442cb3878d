/* A kernel's sm_90 machine code, decoded from what nvdisasm prints. */
#ifndef GPUMODEL_CODE_H
#define GPUMODEL_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { LANES = 32, INSTRUCTION_BYTES = 16, SCOREBOARDS = 6, MOST_OPERANDS = 6 };

/* A warp keeps registers and predicates alike, as rows of one word for each lane. */
enum {
    ROW_ZERO = 256, /* four rows, for the widest operand */
    ROW_SINK = 260, /* likewise; it takes what is written to RZ and PT */
    ROW_PREDICATE = 264,
    ROW_UNIFORM = 272,
    ROW_UNIFORM_PREDICATE = 336,
    ROWS_OF_WARP = 344
};

/* The suffixes that change what an instruction does. */
/* clang-format off */
#define SUFFIXES(f)                                                                                \
    f(32) f(64) f(128) f(U8) f(S8) f(U16) f(S16) f(U32) f(S32) f(U64) f(S64) f(F32)                \
    f(X) f(EX) f(WIDE) f(HI) f(SX32) f(L) f(W) f(SH) f(PAND) f(AND) f(OR) f(XOR)                   \
    f(EQ) f(NE) f(LT) f(LE) f(GT) f(GE) f(EQU) f(NEU) f(LTU) f(LEU) f(GTU) f(GEU) f(NUM) f(NAN)    \
    f(RM) f(RP) f(RZ) f(SAT) f(TRUNC) f(FLOOR) f(CEIL) f(RCP) f(RSQ) f(SQRT) f(EX2) f(LG2) f(TANH) \
    f(ALL) f(ANY) f(IDX) f(UP) f(DOWN) f(BFLY) f(DIV) f(CONV) f(ARV) f(RED) f(POPC) f(CLEAR)       \
    f(ADD) f(SUM) f(MIN) f(MAX) f(INC) f(DEC) f(EXCH) f(CAS) f(CAST)                               \
    f(STRONG) f(SM) f(CTA) f(GPU) f(SYS) f(BYPASS) f(IVALL) f(S) f(G)
/* clang-format on */
#define SUFFIX_NAME(name) IS_##name,
enum suffix { SUFFIXES(SUFFIX_NAME) SUFFIX_COUNT };

/* clang-format off */
#define SPECIALS(f)                                                                                \
    f(ZERO, "SRZ") f(THREAD, "SR_TID.X") f(BLOCK, "SR_CTAID.X") f(LANE, "SR_LANEID")               \
    f(RANK, "SR_CgaCtaId") f(SHARED, "SR_SWINHI") f(LOCAL, "SR_LWINHI") f(CLOCK, "SR_CLOCKLO")     \
    f(TIMER, "SR_GLOBALTIMERLO") f(EQ, "SR_EQMASK") f(LT, "SR_LTMASK") f(LE, "SR_LEMASK")          \
    f(GT, "SR_GTMASK") f(GE, "SR_GEMASK")
/* clang-format on */
#define SPECIAL_NAME(name, text) SPECIAL_##name,
enum special { SPECIALS(SPECIAL_NAME) SPECIAL_COUNT };

/* Its value is that of the row plus `number`, so a literal reads ROW_ZERO. A special register, a
 * scoreboard and a convergence barrier are literals too. */
struct operand {
    int64_t number;
    uint16_t row, written_row;
    uint8_t lane_mask; /* 0 for a uniform register, which has its value in lane 0 */
    uint8_t shift;     /* selects a part, as in R1.H1 */
    uint8_t scale;     /* in an address */
    bool narrow;       /* in an address: the register is not the first of a pair */
    bool negated, absolute, is_convergence_barrier;
    uint32_t flipped; /* the bits that ~ or ! inverts */
};

struct address {
    struct operand terms[2];
    int64_t offset;
    int bank; /* of constants */
};

struct warp;
struct instruction;

/* It has one of the two functions. */
struct opcode {
    const char *name;
    void (*for_lane)(struct warp *, const struct instruction *, int lane);
    void (*for_warp)(struct warp *, const struct instruction *, uint32_t lanes);
    enum { PLAIN, FULL_RATE, SLOW } pipe;
};

/* Each list ends with a NULL name. */
extern const struct opcode integer_opcodes[], float_opcodes[], collective_opcodes[],
    control_opcodes[], memory_opcodes[];

struct instruction {
    const struct opcode *opcode; /* NULL if the model does not know some part of the instruction */
    bool is_uniform, has[SUFFIX_COUNT];
    struct operand guard;
    /* Values in their order, where an address takes a place too. `early` has the predicates that
     * stand before the second value, which are mostly results, and `late` has the others. */
    struct operand value[MOST_OPERANDS], early[MOST_OPERANDS], late[MOST_OPERANDS];
    int values, earlies, lates, addresses;
    struct address address[2];
    uint32_t target; /* of a branch, as an index */

    /* What the compiler encoded for the scheduler. A scoreboard of 7 is none. */
    uint8_t stall, result_scoreboard, operand_scoreboard, awaited_scoreboards;
    char *text, *source;
};

struct bytes {
    const unsigned char *start;
    size_t count;
};

enum { BANKS = 4, MOST_PARAMETERS = 16 };

struct kernel {
    char *name;
    struct instruction *code;
    uint32_t length, registers, shared_bytes;
    struct bytes banks[BANKS]; /* bank 0 belongs to the launch */
    struct {
        uint32_t offset, size;
    } parameters[MOST_PARAMETERS];
    const void *fatbin;
    struct kernel *next;
};

/* The result lasts as long as the program. */
const struct kernel *load_kernel(const void *fatbin, const char *name);

/* Reads the kernel's instructions from the output of `nvdisasm -c -hex -gi`, to its end. */
void read_listing(struct kernel *kernel, FILE *listing);

/* Fills in what `instruction->text` says, except for the target. */
void decode(struct instruction *instruction);

#endif
