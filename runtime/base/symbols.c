#include "base/symbols.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

struct elf_file {
    const char *path;
    int fd;
    uint64_t size;
};

static int refuse(const struct elf_file *file)
{
    return rk_fail(-ENOEXEC,
                   "%s is not a whole shared library for this machine; build a module with "
                   "-shared -fPIC",
                   file->path);
}

/* A zero follows the copy, which ends the last string in it. */
static int read_part(const struct elf_file *file, uint64_t offset, uint64_t size, void **copy)
{
    if (offset > file->size || size > file->size - offset)
        return refuse(file);
    if (!(*copy = calloc(1, size + 1)))
        return rk_fail(-ENOMEM, "out of memory for the symbols of %s", file->path);
    const ssize_t got = pread(file->fd, *copy, size, (off_t)offset);
    if (got < 0)
        return rk_fail_errno("cannot read %s", file->path);
    return (uint64_t)got == size ? 0 : refuse(file);
}

static int read_table(const struct elf_file *file, const ElfW(Shdr) * sections, size_t count,
                      struct rk_symbols *symbols)
{
    const ElfW(Shdr) *table = sections;
    while (table < sections + count && table->sh_type != SHT_DYNSYM)
        table++;
    if (table == sections + count || table->sh_link >= count)
        return refuse(file);
    const ElfW(Shdr) *names = &sections[table->sh_link];
    symbols->count = table->sh_size / sizeof *symbols->table;
    symbols->names_size = names->sh_size;
    int status = read_part(file, table->sh_offset, table->sh_size, (void **)&symbols->table);
    return status ? status
                  : read_part(file, names->sh_offset, names->sh_size, (void **)&symbols->names);
}

/* The section headers come last in a file. So this also refuses one that is cut short, on which
 * dlopen() would crash. */
static int read_sections(const struct elf_file *file, struct rk_symbols *symbols)
{
    ElfW(Ehdr) *header = NULL;
    ElfW(Shdr) *sections = NULL;
    int status = read_part(file, 0, sizeof *header, (void **)&header);
    if (!status && (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN ||
                    header->e_shentsize != sizeof *sections))
        status = refuse(file);
    if (!status)
        status = read_part(file, header->e_shoff, header->e_shnum * sizeof *sections,
                           (void **)&sections);
    if (!status)
        status = read_table(file, sections, header->e_shnum, symbols);
    free(sections);
    free(header);
    return status;
}

int rk_symbols_read(const char *path, struct rk_symbols *symbols)
{
    *symbols = (struct rk_symbols){ 0 };
    /* Without O_NONBLOCK, a named pipe would hold this up. */
    struct elf_file file = { path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
    if (file.fd < 0)
        return rk_fail_errno("cannot open %s", path);
    int status = fstat(file.fd, &symbols->file) ? rk_fail_errno("cannot examine %s", path) : 0;
    file.size = (uint64_t)symbols->file.st_size;
    if (!status)
        status = S_ISREG(symbols->file.st_mode) ? read_sections(&file, symbols) : refuse(&file);
    close(file.fd);
    return status;
}

void rk_symbols_free(struct rk_symbols *symbols)
{
    free(symbols->table);
    free(symbols->names);
}

const char *rk_symbols_variable(const struct rk_symbols *symbols, size_t at, size_t least_bytes)
{
    const ElfW(Sym) *symbol = &symbols->table[at];
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
                   symbol->st_size >= least_bytes && symbol->st_name < symbols->names_size
               ? symbols->names + symbol->st_name
               : NULL;
}
