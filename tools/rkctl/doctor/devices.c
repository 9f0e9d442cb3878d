/* Checks of the CUDA driver and of each GPU: is it usable, and if not, why not. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "gpu.h"
#include "text.h"
#include "traffic.h"

enum { MODE_PROHIBITED = 2, MODE_EXCLUSIVE = 3 };

void check_driver(const char *variant, int device)
{
    (void)variant, (void)device;
    gpu_start_driver();
    int version = gpu.driver.version, gpus;
    MUST_CUDA(cuDeviceGetCount, &gpus);
    json_t *facts = json_pack("{s:i, s:i}", "cuda_version", version, "gpus", gpus);
    if (gpus == 0)
        conclude(verdict_without_gpu(), facts, "see that nvidia-smi lists a GPU",
                 "the CUDA driver sees no GPU");
    conclude(VERDICT_OK, facts, NULL, "for CUDA %d.%d; GPUs: %d", version / 1000,
             version % 1000 / 10, gpus);
}

/* Holds the GPUs open, without a context, until the doctor ends it. */
void help_keep_driver(const char *variant, int device)
{
    (void)variant, (void)device;
    gpu_start_driver();
    pause();
}

static const struct {
    const char *name;
    enum gpu_attribute attribute;
} traits[] = {
    { "cooperative_launch", ATTRIBUTE_COOPERATIVE },
    { "maps_host_memory", ATTRIBUTE_MAPS_HOST_MEMORY },
    { "host_register", ATTRIBUTE_HOST_REGISTER },
    { "same_host_pointer", ATTRIBUTE_SAME_HOST_POINTER },
    { "host_atomics", ATTRIBUTE_HOST_ATOMICS },
    { "partial_host_atomics", ATTRIBUTE_PARTIAL_HOST_ATOMICS },
    { "watchdog", ATTRIBUTE_WATCHDOG },
    { "mps", ATTRIBUTE_MPS },
    { "compute_mode", ATTRIBUTE_COMPUTE_MODE },
};

/* Describes the GPU both in `facts` and in `text`. */
static void describe(json_t *facts, FILE *text)
{
    char name[128] = "";
    size_t memory;
    MUST_CUDA(cuDeviceGetName, name, sizeof name - 1, gpu.device);
    MUST_CUDA(cuDeviceTotalMem, &memory, gpu.device);
    int major = gpu_attribute(ATTRIBUTE_MAJOR), minor = gpu_attribute(ATTRIBUTE_MINOR);
    int sms = gpu_attribute(ATTRIBUTE_SMS);
    bool is_mig = strstr(name, "MIG") != NULL; /* the driver API has no attribute for it */
    json_merge(facts,
               json_pack("{s:o, s:b, s:b, s:i, s:i, s:o}", "name", json_text(name), "simulated",
                         strcmp(name, "simulated") == 0, "mig", is_mig, "architecture",
                         major * 10 + minor, "sms", sms, "memory_bytes", json_count(memory)));
    fprintf(text, "%s, sm_%d%d, %d SMs, %s; mig=%d", name, major, minor, sms,
            bytes_figure((double)memory).text, is_mig);
    for (size_t at = 0; at < sizeof traits / sizeof *traits; at++) {
        int value = gpu_attribute(traits[at].attribute);
        json_put(facts, traits[at].name, value < 0 ? json_null() : json_integer(value));
        if (value < 0)
            fprintf(text, " %s=unknown", traits[at].name);
        else
            fprintf(text, " %s=%d", traits[at].name, value);
    }
}

struct objection {
    bool applies, is_fatal;
    const char *what, *remedy;
};

void check_gpu(const char *variant, int device)
{
    (void)variant;
    gpu_choose(device);
    char *description;
    size_t length;
    json_t *facts = must_have(json_object());
    FILE *text = must_have(open_memstream(&description, &length));
    describe(facts, text);
    must_have(fclose(text) == 0 ? description : NULL);

    int mode = gpu_attribute(ATTRIBUTE_COMPUTE_MODE);
    const struct objection objections[] = {
        { json_integer_value(json_object_get(facts, "architecture")) < RK_CU_LEAST_ARCHITECTURE,
          true, "it is older than sm_75", "use a GPU of the Turing generation or later" },
        { mode == MODE_PROHIBITED, true, "its compute mode prohibits all work",
          "run nvidia-smi -c DEFAULT as root" },
        { gpu_attribute(ATTRIBUTE_COOPERATIVE) != 1, true, "it has no cooperative launch",
          "use another GPU, or this one without what virtualises it" },
        { gpu_attribute(ATTRIBUTE_MAPS_HOST_MEMORY) != 1, true, "it cannot map host memory",
          "use another GPU, or this one without what virtualises it" },
        { gpu_attribute(ATTRIBUTE_HOST_REGISTER) != 1, false,
          "it cannot register host memory, which lets rings outlive a lost GPU",
          "use another GPU, or this one without what virtualises it" },
        { gpu_attribute(ATTRIBUTE_WATCHDOG) == 1, false,
          "a display watchdog ends long kernels, so rk's cannot stay resident",
          "for the lowest jitter, use a GPU that drives no display" },
        { gpu_attribute(ATTRIBUTE_MPS) == 1, false,
          "under MPS, a fault in one client reaches the others",
          "run without MPS where programs must not affect each other" },
        { mode == MODE_EXCLUSIVE, false, "only one process at a time may use it",
          "to share it, run nvidia-smi -c DEFAULT as root" },
    };
    for (size_t at = 0; at < sizeof objections / sizeof *objections; at++) {
        const struct objection *objection = &objections[at];
        if (!objection->applies)
            continue;
        json_put(facts, "suitable", json_boolean(!objection->is_fatal));
        conclude(objection->is_fatal ? verdict_without_gpu() : VERDICT_WARNING, facts,
                 objection->remedy, "%s%s. %s", objection->is_fatal ? "not usable: " : "",
                 objection->what, description);
    }
    json_put(facts, "suitable", json_true());
    conclude(VERDICT_OK, facts, NULL, "%s", description);
}

static void skip_without_gpu_code(void)
{
    if (!probe_image())
        conclude(VERDICT_SKIPPED, NULL, "build rk where nvcc 12.0 or later is on the PATH",
                 "this rkctl was built without nvcc, so it cannot try a kernel");
}

void check_start(const char *variant, int device)
{
    (void)variant;
    skip_without_gpu_code();
    traffic_conclude_start(
        RK_BACKEND_CUDA, device, verdict_without_gpu(),
        "do as the message says; meanwhile RK_BACKEND=auto uses an OpenCL GPU or SIMD workers");
}

static rk_runtime_opts options_for(const char *variant, int device)
{
    if (strcmp(variant, "simd") == 0)
        return (rk_runtime_opts){ .backend = RK_BACKEND_SIMD };
    skip_without_gpu_code();
    return (rk_runtime_opts){
        .backend = RK_BACKEND_CUDA,
        .device = (uint32_t)device,
        .residency = strcmp(variant, "resident") == 0 ? RK_RESIDENT
                     : strcmp(variant, "leased") == 0 ? RK_LEASED
                                                      : RK_EVENT_DRIVEN,
        .lease_ns = 5 * NS_PER_MS, /* so that many relaunches fall among the messages */
    };
}

void check_traffic(const char *variant, int device)
{
    enum { NOTES_PER_SHEET = 8, LEAST_BURSTS = 24 };
    rk_runtime_opts opts = options_for(variant, device);
    struct traffic traffic;
    bool works = traffic_open(&traffic, &opts);
    int64_t end_ns = rk_now_ns() + NS_PER_S;
    for (int burst = 1; works && (burst <= LEAST_BURSTS || rk_now_ns() < end_ns); burst++)
        works =
            traffic_exchange(&traffic, burst % NOTES_PER_SHEET ? &traffic.notes : &traffic.sheets);

    rk_actor_stats stats = { .size = sizeof stats };
    works = works && traffic_count(&traffic, &stats) && traffic_close(&traffic);
    uint64_t small = traffic.notes.received, large = traffic.sheets.received;
    json_t *facts = json_pack("{s:o, s:o, s:o}", "small_messages", json_count(small),
                              "large_messages", json_count(large), "launches",
                              works ? json_count(stats.invocations) : json_null());
    if (!works)
        conclude(VERDICT_PROBLEM, facts,
                 opts.backend == RK_BACKEND_SIMD ? "send this report to rk's maintainers"
                                                 : REMEDY_REPORT,
                 "after %" PRIu64 " right answers, %s", small + large, traffic.error);
    conclude(VERDICT_OK, facts, NULL,
             "%" PRIu64 " small and %" PRIu64 " large messages, all right; launches: %" PRIu64,
             small, large, stats.invocations);
}
