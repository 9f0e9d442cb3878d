/* Checks of host memory as the GPU sees it: can it be mapped, does it tear, is it ever stale. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "checks.h"
#include "gpu.h"
#include "text.h"

#define SAMPLING_NS (400 * NS_PER_MS)
enum { LEAST_SAMPLES = 50 };

struct staleness {
    uint64_t rounds;
    uint64_t plain, strong; /* slots that the GPU read stale, by each kind of load */
    uint64_t answers;       /* slots that the host read stale */
};

/* Passes one slot to and fro, with new contents each time. */
static struct staleness reuse_slot(struct probe *probe, uint64_t mode, int64_t duration_ns)
{
    struct staleness found = { 0 };
    probe_start(probe, "probe_slots", 1, PROBE_LIMIT_NS, mode);
    int64_t end_ns = rk_now_ns() + duration_ns;
    while (found.rounds < LEAST_SAMPLES || rk_now_ns() < end_ns) {
        uint64_t value = PROBE_PATTERN(++found.rounds);
        probe_fill_slot(probe, value);
        probe_round_trip(probe, 0, value);
        found.answers += !probe_slot_holds(&probe->page->device, value);
    }
    probe_stop(probe);
    found.plain = probe_read(&probe->page->results.stale_plain);
    found.strong = probe_read(&probe->page->results.stale_strong);
    return found;
}

static bool is_fresh(struct staleness found)
{
    return found.plain + found.strong + found.answers == 0;
}

void check_handshake(const char *variant, int device)
{
    (void)variant;
    int64_t start_ns = rk_now_ns();
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    struct staleness found = reuse_slot(&probe, SLOTS_ORDERED, 0);
    int64_t took_ns = rk_now_ns() - start_ns;
    json_t *facts =
        json_pack("{s:I, s:b}", "start_ns", (json_int_t)took_ns, "registered", probe.registered);
    if (!is_fresh(found))
        conclude(VERDICT_PROBLEM, facts, REMEDY_REPORT,
                 "a kernel runs on GPU %d, but wrong data passed through host memory", device);
    conclude(VERDICT_OK, facts, NULL, "data passes both ways on GPU %d, %s after a cold start",
             device, duration_figure((double)took_ns).text);
}

/* Returns NULL if the GPU can use such memory, or else why not. */
static const char *try_registering(int flags, bool in_a_file)
{
    enum { SIZE = 16 << 20 };
    int fd = in_a_file ? memfd_create("rkctl-doctor", MFD_CLOEXEC) : -1;
    if (in_a_file && (fd < 0 || ftruncate(fd, SIZE) != 0))
        return strerror(errno);
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return strerror(errno);
    memset(memory, 0, SIZE);
    int result = TRY_CUDA(cuMemHostRegister, memory, SIZE, RK_CU_HOST_PORTABLE_MAPPED);
    if (result != 0)
        return gpu_error_text(result);

    struct probe probe = probe_new(memory);
    bool fresh = is_fresh(reuse_slot(&probe, SLOTS_ORDERED, 0));
    MUST_CUDA(cuMemHostUnregister, memory);
    return fresh ? NULL : "accepted, but wrong data passed through it";
}

void check_registration(const char *variant, int device)
{
    static const struct {
        const char *name;
        int flags;
        bool in_a_file;
    } kinds[] = { { "private", MAP_PRIVATE | MAP_ANONYMOUS },
                  { "shared", MAP_SHARED | MAP_ANONYMOUS },
                  { "memfd", MAP_SHARED, true } };
    enum { KINDS = sizeof kinds / sizeof *kinds, SMALL_LIMIT = 64 << 10 };
    (void)variant;
    gpu_open(device, CONTEXT_PRIMARY);
    struct rlimit limit = { SMALL_LIMIT, SMALL_LIMIT };
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        conclude(VERDICT_SKIPPED, NULL, NULL, "cannot limit locked memory: %s", strerror(errno));

    char text[KINDS * 128] = "";
    int refused = 0;
    json_t *facts = json_pack("{s:o, s:b}", "memlock_limit", json_count(limit.rlim_cur), "root",
                              geteuid() == 0);
    for (size_t at = 0, length = 0; at < KINDS; at++) {
        const char *why = try_registering(kinds[at].flags, kinds[at].in_a_file);
        refused += why != NULL;
        json_put(facts, kinds[at].name, json_boolean(!why));
        length += (size_t)snprintf(text + length, sizeof text - length, "; %s: %.100s",
                                   kinds[at].name, why ? why : "works");
    }
    conclude(refused ? VERDICT_WARNING : VERDICT_OK, facts,
             refused ? "try with ulimit -l unlimited, and outside any sandbox" : NULL,
             "16 MiB under a %s limit on locked memory%s%s",
             bytes_figure((double)limit.rlim_cur).text,
             geteuid() == 0 ? ", which may not bind root" : "", text);
}

/* One aligned vector move. These race with the GPU on purpose. */
typedef uint64_t pair __attribute__((vector_size(16), may_alias));

__attribute__((no_sanitize("thread"))) static void store_pair(uint64_t *words, uint64_t value)
{
    *(volatile pair *)words = (pair){ value, value };
}

__attribute__((no_sanitize("thread"))) static pair load_pair(const uint64_t *words)
{
    return *(const volatile pair *)words;
}

struct tears {
    uint64_t changes, torn[WIDTHS];
};

/* A busy machine gets more time to collect enough changes, but not without end. */
static bool sampling_is_over(int64_t end_ns, uint64_t changes)
{
    return rk_now_ns() >= end_ns + (changes < LEAST_SAMPLES ? 5 * NS_PER_S : 0);
}

static struct tears watch_on_gpu(struct probe *probe)
{
    struct probe_page *page = probe->page;
    probe_start(probe, "probe_read_patterns", 1, PROBE_LIMIT_NS, 0);
    int64_t end_ns = rk_now_ns() + SAMPLING_NS;
    for (uint64_t count = 1; !probe_has_left(probe); count++) {
        uint64_t value = PROBE_PATTERN(count);
        __atomic_store_n(page->host.patterns[WIDTH_8].words, value, __ATOMIC_RELAXED);
        store_pair(page->host.patterns[WIDTH_16].words, value);
        for (int at = 0; at < SLOT_WORDS; at += 2)
            store_pair(&page->host.patterns[WIDTH_64].words[at], value);
        if (count % 64 == 0 && sampling_is_over(end_ns, probe_read(page->device.bells[0].words)))
            break;
    }
    probe_stop(probe);
    struct tears tears = { .changes = probe_read(&page->results.changes) };
    for (int width = 0; width < WIDTHS; width++)
        tears.torn[width] = probe_read(&page->results.torn[width]);
    return tears;
}

static struct tears watch_on_host(struct probe *probe)
{
    const struct probe_line *patterns = probe->page->device.patterns;
    struct tears tears = { 0 };
    probe_start(probe, "probe_write_patterns", 1, PROBE_LIMIT_NS, 0);
    int64_t end_ns = rk_now_ns() + SAMPLING_NS;
    for (uint64_t reads = 1, last = 0; !probe_has_left(probe); reads++) {
        uint64_t word = probe_read(patterns[WIDTH_8].words), differs = 0;
        tears.torn[WIDTH_8] += !PROBE_IS_WHOLE(word);
        tears.changes += word != last;
        last = word;

        pair both = load_pair(patterns[WIDTH_16].words),
             first = load_pair(patterns[WIDTH_64].words);
        tears.torn[WIDTH_16] += both[0] != both[1];
        for (int at = 2; at < SLOT_WORDS; at += 2) {
            both = load_pair(&patterns[WIDTH_64].words[at]);
            differs |= (both[0] ^ first[0]) | (both[1] ^ first[1]);
        }
        tears.torn[WIDTH_64] += differs != 0;
        if (reads % 64 == 0 && sampling_is_over(end_ns, tears.changes))
            break;
    }
    probe_stop(probe);
    return tears;
}

void check_tearing(const char *variant, int device)
{
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    struct tears tears = (strcmp(variant, "to-gpu") == 0 ? watch_on_gpu : watch_on_host)(&probe);
    json_t *facts =
        json_pack("{s:o, s:o, s:o, s:o}", "changes", json_count(tears.changes), "torn_8",
                  json_count(tears.torn[WIDTH_8]), "torn_16", json_count(tears.torn[WIDTH_16]),
                  "torn_64", json_count(tears.torn[WIDTH_64]));
    bool tore = tears.torn[WIDTH_8] != 0, too_few = tears.changes < LEAST_SAMPLES;
    conclude(tore      ? VERDICT_PROBLEM
             : too_few ? VERDICT_WARNING
                       : VERDICT_OK,
             facts,
             tore      ? "use RK_BACKEND=simd: rk cannot work over a bus that splits 8 bytes"
             : too_few ? "too few changes were seen to tell; try again on an idle machine"
                       : NULL,
             "torn reads across %" PRIu64 " changes: %" PRIu64 " of 8 bytes, %" PRIu64
             " of 16, %" PRIu64 " of 64; rk needs only 8 to be whole",
             tears.changes, tears.torn[WIDTH_8], tears.torn[WIDTH_16], tears.torn[WIDTH_64]);
}

static json_t *staleness_json(struct staleness found)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "rounds", json_count(found.rounds), "stale_plain",
                     json_count(found.plain), "stale_strong", json_count(found.strong),
                     "stale_answers", json_count(found.answers));
}

/* The second run, without acquire and fence, shows how much this machine depends on them. */
void check_reused_slots(const char *variant, int device)
{
    (void)variant;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    struct staleness with = reuse_slot(&probe, SLOTS_ORDERED, SAMPLING_NS);
    struct staleness without = reuse_slot(&probe, SLOTS_UNORDERED, SAMPLING_NS);
    json_t *facts = json_pack("{s:o, s:o}", "ordered", staleness_json(with), "unordered",
                              staleness_json(without));
    conclude(is_fresh(with) ? VERDICT_OK : VERDICT_PROBLEM, facts,
             is_fresh(with) ? NULL : REMEDY_REPORT,
             "stale in plain loads/strong loads/answers: %" PRIu64 "/%" PRIu64 "/%" PRIu64
             " of %" PRIu64 " with acquire and fence, as rk does it; %" PRIu64 "/%" PRIu64
             "/%" PRIu64 " of %" PRIu64 " without them",
             with.plain, with.strong, with.answers, with.rounds, without.plain, without.strong,
             without.answers, without.rounds);
}
