/* Finds a kernel in a fatbin, and has nvdisasm list it. */
#include <elf.h>
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "code.h"
#include "fail.h"

enum { RESERVED_SHARED_BYTES = 1024 };

static uint64_t field(const unsigned char *start, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, start + offset, size);
    return value;
}

static struct bytes find_cubin(const unsigned char *fatbin)
{
    enum { MACHINE_CODE = 2, HOPPER = 90 };
    const unsigned char *entry = fatbin + field(fatbin, 6, 2), *end = entry + field(fatbin, 8, 8);
    while (entry < end) {
        struct bytes body = { entry + field(entry, 4, 4), field(entry, 8, 8) };
        if (field(entry, 0, 2) == MACHINE_CODE && field(entry, 28, 4) == HOPPER &&
            !memcmp(body.start, ELFMAG, SELFMAG))
            return body;
        entry = body.start + body.count;
    }
    fail("the module has no uncompressed machine code for sm_90");
}

static Elf64_Shdr section_header(struct bytes cubin, size_t index)
{
    Elf64_Shdr header;
    size_t table = field(cubin.start, offsetof(Elf64_Ehdr, e_shoff), 8);
    memcpy(&header, cubin.start + table + index * sizeof header, sizeof header);
    return header;
}

static struct bytes find_section(struct bytes cubin, const char *prefix, const char *kernel)
{
    Elf64_Ehdr file;
    memcpy(&file, cubin.start, sizeof file);
    const char *names =
        (const char *)cubin.start + section_header(cubin, file.e_shstrndx).sh_offset;
    for (size_t index = 0; index < file.e_shnum; index++) {
        Elf64_Shdr header = section_header(cubin, index);
        const char *name = names + header.sh_name;
        if (!strncmp(name, prefix, strlen(prefix)) && !strcmp(name + strlen(prefix), kernel))
            return (struct bytes){ cubin.start + header.sh_offset, header.sh_size };
    }
    return (struct bytes){ 0 };
}

/* An attribute has a format, a kind and two more bytes, which may give the length of a body. */
static void read_parameters(struct kernel *kernel, struct bytes info)
{
    enum { HAS_BODY = 4, PARAMETER = 0x17 };
    for (size_t at = 0; at + 4 <= info.count;) {
        const unsigned char *attribute = info.start + at;
        at += 4 + (attribute[0] == HAS_BODY ? field(attribute, 2, 2) : 0);
        if (attribute[1] != PARAMETER)
            continue;
        size_t ordinal = field(attribute, 8, 2);
        if (ordinal >= MOST_PARAMETERS)
            fail("%s has too many parameters", kernel->name);
        kernel->parameters[ordinal].offset = field(attribute, 10, 2);
        kernel->parameters[ordinal].size = field(attribute, 12, 4) >> 18;
    }
}

static void disassemble(struct kernel *kernel, struct bytes cubin)
{
    int input = memfd_create("cubin", MFD_CLOEXEC), output = memfd_create("listing", MFD_CLOEXEC);
    if (input < 0 || output < 0 || write(input, cubin.start, cubin.count) != (ssize_t)cubin.count)
        fail("cannot write the machine code for nvdisasm: %s", strerror(errno));

    char *command[] = { "nvdisasm", "-c", "-hex", "-gi", "/dev/stdin", NULL };
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status, error;
    if ((error = posix_spawn_file_actions_init(&actions)) ||
        (error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)) ||
        (error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)) ||
        (error = posix_spawnp(&child, *command, &actions, NULL, command, environ)))
        fail("cannot run nvdisasm (%s); tools/dev gpu-model installs it", strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    if (waitpid(child, &status, 0) != child || status)
        fail("nvdisasm failed");

    FILE *listing = fdopen(output, "r");
    if (!listing || fseek(listing, 0, SEEK_SET))
        fail("cannot read what nvdisasm printed: %s", strerror(errno));
    read_listing(kernel, listing);
    if (ferror(listing) || fclose(listing) || close(input))
        fail("cannot read what nvdisasm printed: %s", strerror(errno));
}

const struct kernel *load_kernel(const void *fatbin, const char *name)
{
    static struct kernel *loaded;
    for (const struct kernel *kernel = loaded; kernel; kernel = kernel->next)
        if (kernel->fatbin == fatbin && !strcmp(kernel->name, name))
            return kernel;

    struct bytes cubin = find_cubin(fatbin);
    struct kernel *kernel = allocate(1, sizeof *kernel);
    *kernel = (struct kernel){ .name = copy_text(name), .fatbin = fatbin, .next = loaded };
    disassemble(kernel, cubin);
    size_t length = find_section(cubin, ".text.", name).count / INSTRUCTION_BYTES;
    if (!length || length != kernel->length)
        fail("%s has %zu instructions, and %u were read", name, length, kernel->length);

    size_t shared_bytes = find_section(cubin, ".nv.shared.", name).count;
    kernel->shared_bytes = shared_bytes ? shared_bytes - RESERVED_SHARED_BYTES : 0;
    kernel->banks[2] = find_section(cubin, ".nv.constant2.", name);
    kernel->banks[3] = find_section(cubin, ".nv.constant3", "");
    read_parameters(kernel, find_section(cubin, ".nv.info.", name));
    return loaded = kernel;
}
