/* The way in to every call, and the life of the driver in a process. */
#include "driver/engine.h"

#include <string.h>

struct driver driver = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static pthread_once_t configured = PTHREAD_ONCE_INIT;
static bool is_forked_child;

static void configure(void)
{
    settings_read();
    driver.random.state = scramble(settings.seed);
    machine.random.state = scramble(~settings.seed);
    machine.devices[settings.fault_device].fault = settings.fault;
    machine.devices[settings.fault_device].fault_after = settings.fault_after;
}

void driver_wait(void)
{
    must(pthread_cond_wait(&driver.changed, &driver.lock), "pthread_cond_wait");
}

/* `call` may end in a version, such as _v2, that the knob leaves out. */
static CUresult injected_failure(const char *call)
{
    for (struct override *failure = settings.failures;
         failure < settings.failures + MAX_OVERRIDES && failure->name[0]; failure++) {
        size_t length = strlen(failure->name);
        if (strncmp(call, failure->name, length) == 0 && (!call[length] || call[length] == '_') &&
            ++failure->calls >= failure->from)
            return (CUresult)failure->value;
    }
    return CUDA_SUCCESS;
}

static void await_loads(int device)
{
    while (driver.is_loading[device])
        driver_wait();
}

CUresult check_health(int device)
{
    await_loads(device);
    return driver.is_exiting ? CUDA_ERROR_DEINITIALIZED : driver.sticky_errors[device];
}

static CUresult admit(const char *call, enum needs needs)
{
    if (needs >= NEEDS_HEALTH)
        await_loads(current_device());
    REQUIRE(!driver.is_exiting, CUDA_ERROR_DEINITIALIZED);
    TRY(injected_failure(call));
    REQUIRE(needs < NEEDS_INIT || driver.is_initialised, CUDA_ERROR_NOT_INITIALIZED);
    if (needs >= NEEDS_CONTEXT)
        TRY(check_current_context());
    return needs >= NEEDS_HEALTH ? driver.sticky_errors[current_device()] : CUDA_SUCCESS;
}

CUresult driver_enter(const char *call, enum needs needs)
{
    /* The child has no engine, and the lock may have been held at the fork. */
    REQUIRE(!is_forked_child, CUDA_ERROR_NOT_INITIALIZED);
    must(pthread_once(&configured, configure), "pthread_once");
    must(pthread_mutex_lock(&driver.lock), "pthread_mutex_lock");
    CUresult result = admit(call, needs);
    if (result != CUDA_SUCCESS)
        must(pthread_mutex_unlock(&driver.lock), "pthread_mutex_unlock");
    return result;
}

void driver_leave(const CUresult *entered)
{
    if (*entered == CUDA_SUCCESS)
        must(pthread_mutex_unlock(&driver.lock), "pthread_mutex_unlock");
}

static void note_fork(void)
{
    is_forked_child = true;
}

CUresult cuInit(unsigned int Flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_VALID(Flags == 0);
    REQUIRE(settings.devices > 0, CUDA_ERROR_NO_DEVICE);
    if (driver.is_initialised)
        return CUDA_SUCCESS;
    REQUIRE(grids_prepare(), CUDA_ERROR_OUT_OF_MEMORY);
    must(pthread_atfork(NULL, NULL, note_fork), "pthread_atfork");
    engine_start();
    driver.is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_VALID(driverVersion);
    *driverVersion = settings.driver_version;
    return CUDA_SUCCESS;
}

/* Kernels stop with the process, before its last handlers take their memory away. */
__attribute__((destructor)) static void stop_at_exit(void)
{
    if (is_forked_child)
        return;
    must(pthread_mutex_lock(&driver.lock), "pthread_mutex_lock");
    driver.is_exiting = true;
    engine_interrupt();
    must(pthread_mutex_unlock(&driver.lock), "pthread_mutex_unlock");
}
