/* Loading modules from shared libraries, and describing them. */
#include <dlfcn.h>

#include "support/paths.h"
#include "support/support.h"

#define NONE beside_tests("modules-none.so").text
#define ONE beside_tests("modules-one.so").text
#define TWO beside_tests("modules-two.so").text

static bool is_loaded(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    return handle && !dlclose(handle);
}

/* Puts a new file at `to`, as a linker does. */
static void copy_start(const char *from, const char *to, size_t most)
{
    (void)unlink(to);
    FILE *source = fopen(from, "rb"), *copy = fopen(to, "wb");
    cr_assert(source && copy);
    for (int byte; most && (byte = getc(source)) != EOF; most--)
        cr_assert_neq(putc(byte, copy), EOF);
    MUST(fclose(source));
    MUST(fclose(copy));
}

static void check_value(rk_value_info value, const char *name, size_t bytes, size_t alignment)
{
    cr_assert_str_eq(value.name, name);
    MUST_EQUAL(value.bytes, bytes);
    MUST_EQUAL(value.alignment, alignment);
}

Test(load, the_only_module_is_found_and_described)
{
    const rk_module *module;
    rk_module_info about = RK_INIT(rk_module_info);
    rk_type_info type = RK_INIT(rk_type_info);
    MUST(rk_module_load(ONE, NULL, &module));
    MUST(rk_module_describe(module, &about));
    cr_assert_str_eq(about.name, "current");
    cr_assert(about.types == 2 && !about.has_gpu_code);
    MUST(rk_module_type(module, 0, &type));
    cr_assert(!type.is_team && type.max_outputs == 1 && !type.buffers);
    check_value(type.state, "rk_none", 1, 1);

    MUST(rk_module_type(module, 1, &type));
    cr_assert_str_eq(type.name, "rich");
    cr_assert(type.is_team && type.max_outputs == 5 && type.buffers == 2);
    MUST_EQUAL(type.state_version, 7);
    check_value(type.params, "double", 8, 8);
    check_value(type.state, "uint32_t", 4, 4);
    check_value(type.inputs[1], "uint64_t", 8, 8);
    check_value(type.outputs[0], "point", 32, 32);
    check_value(type.outputs[2], "short", 2, 2);
    cr_assert(!type.inputs[2].name && !type.outputs[1].name);
    MUST_FAIL(rk_module_type(module, 2, &type), -ERANGE, "has 2 types");
    MUST(rk_module_unload(module));
    MUST_FAIL(rk_module_unload(module), -EINVAL, "unloaded already");
}

Test(load, a_library_stays_until_its_runtime_is_closed)
{
    const rk_module *module;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    int number = 21;
    MUST(setenv("RK_BACKEND", "simd", 1));
    MUST(rk_module_load(TWO, "current", &module));
    rk_runtime *runtime = open_runtime(module, NULL);
    MUST(rk_module_unload(module));
    MUST(rk_spawn(runtime, "twice", NULL, &actor));
    MUST(rk_sender_open(actor, NULL, &sender));
    MUST(rk_receiver_open(actor, NULL, &receiver));
    MUST(rk_start(runtime));
    MUST(rk_send(sender, 0, &number, sizeof number, 10 * RK_SECOND));
    MUST(rk_recv(receiver, &number, sizeof number, NULL, 10 * RK_SECOND));
    MUST_EQUAL(number, 42);
    cr_assert(is_loaded(TWO));
    MUST(rk_close(runtime));
    cr_assert(!is_loaded(TWO));
}

Test(load, each_refusal_names_its_cause_and_leaves_nothing_loaded)
{
    const rk_module *module;
    MUST_FAIL(rk_module_load(NONE, NULL, &module), -ENOENT, "exports no module");
    MUST_FAIL(rk_module_load(ONE, "words", &module), -ENOENT, "no module 'words'; it has current");
    MUST_FAIL(rk_module_load(TWO, NULL, &module), -EINVAL, "several modules");
    MUST_FAIL(rk_module_load(TWO, "older", &module), -EPROTO, "wire version");
    MUST_FAIL(rk_module_load("libm.so.6", NULL, &module), -ENOENT, "cannot open libm.so.6");
    MUST_FAIL(rk_module_load(beside_tests("").text, NULL, &module), -ENOEXEC, "shared library");
    cr_assert(!is_loaded(NONE) && !is_loaded(ONE) && !is_loaded(TWO));
}

Test(load, a_file_that_is_cut_short_or_replaced_is_never_taken_for_the_module)
{
    char path[] = "/tmp/rk-module-XXXXXX";
    const rk_module *module, *again;
    MUST(close(mkstemp(path)));
    for (size_t size = 0; size < 10000; size += 1999) {
        copy_start(ONE, path, size);
        MUST_FAIL(rk_module_load(path, NULL, &module), -ENOEXEC, "not a whole shared library");
    }
    copy_start(ONE, path, SIZE_MAX);
    MUST(rk_module_load(path, NULL, &module));
    MUST(rk_module_load(path, NULL, &again));
    MUST(rk_module_unload(again));
    copy_start(NONE, path, SIZE_MAX);
    MUST_FAIL(rk_module_load(path, NULL, &again), -ESTALE, "has changed since it was loaded");
    MUST(rk_module_unload(module));
    MUST_FAIL(rk_module_load(path, NULL, &again), -ENOENT, "exports no module");
    MUST(unlink(path));
}
