/* Every offset is checked, and nothing is assumed to be aligned. */
#include "kernel/elf.h"

#include <string.h>

struct vk_span vk_span_part(struct vk_span whole, uint64_t offset, uint64_t size)
{
    if (!whole.data || offset > whole.size || size > whole.size - offset)
        return (struct vk_span){0};
    return (struct vk_span){whole.data + offset, size};
}

bool vk_span_read(void *out, size_t size, struct vk_span from, uint64_t offset)
{
    struct vk_span bytes = vk_span_part(from, offset, size);
    if (bytes.data)
        memcpy(out, bytes.data, size);
    return bytes.data != NULL;
}

bool vk_elf_section(struct vk_span cubin, unsigned index, Elf64_Shdr *section)
{
    Elf64_Ehdr elf;
    return vk_span_read(&elf, sizeof elf, cubin, 0) && !memcmp(elf.e_ident, ELFMAG, SELFMAG) &&
           index < elf.e_shnum &&
           vk_span_read(section, sizeof *section, cubin, elf.e_shoff + index * sizeof *section);
}

struct vk_span vk_elf_contents(struct vk_span cubin, unsigned index)
{
    Elf64_Shdr section;
    if (!vk_elf_section(cubin, index, &section) || section.sh_type == SHT_NOBITS)
        return (struct vk_span){0};
    return vk_span_part(cubin, section.sh_offset, section.sh_size);
}

const char *vk_span_string(struct vk_span table, uint64_t offset)
{
    return offset < table.size && memchr(table.data + offset, 0, table.size - offset)
               ? table.data + offset
               : "";
}

unsigned vk_elf_find(struct vk_span cubin, const char *start, const char *rest)
{
    Elf64_Ehdr elf = {0};
    Elf64_Shdr section;
    vk_span_read(&elf, sizeof elf, cubin, 0);
    struct vk_span names = vk_elf_contents(cubin, elf.e_shstrndx);
    for (unsigned i = 1; vk_elf_section(cubin, i, &section); i++) {
        const char *name = vk_span_string(names, section.sh_name);
        if (!strncmp(name, start, strlen(start)) && !strcmp(name + strlen(start), rest))
            return i;
    }
    return 0;
}

struct vk_symbols vk_elf_symbols(struct vk_span cubin)
{
    return (struct vk_symbols){vk_elf_contents(cubin, vk_elf_find(cubin, ".symtab", "")),
                               vk_elf_contents(cubin, vk_elf_find(cubin, ".strtab", ""))};
}

const char *vk_elf_symbol(struct vk_symbols symbols, uint64_t index, Elf64_Sym *symbol)
{
    return vk_span_read(symbol, sizeof *symbol, symbols.table, index * sizeof *symbol)
               ? vk_span_string(symbols.names, symbol->st_name)
               : NULL;
}
