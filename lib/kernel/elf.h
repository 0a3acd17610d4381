/* The sections and symbols of a cubin, which may be damaged. What lies outside it reads as empty.
 */
#ifndef VK_KERNEL_ELF_H
#define VK_KERNEL_ELF_H

#include <elf.h>

#include "base/buf.h"

/* The data is NULL unless all of the part lies within the whole. */
struct vk_span vk_span_part(struct vk_span whole, uint64_t offset, uint64_t size);
bool vk_span_read(void *out, size_t size, struct vk_span from, uint64_t offset);
/* "" unless a NUL ends it within the table. */
const char *vk_span_string(struct vk_span table, uint64_t offset);

bool vk_elf_section(struct vk_span cubin, unsigned index, Elf64_Shdr *section);
struct vk_span vk_elf_contents(struct vk_span cubin, unsigned index);
/* The index of the section named `start` and then `rest`, or 0, which is always empty. */
unsigned vk_elf_find(struct vk_span cubin, const char *start, const char *rest);

struct vk_symbols {
    struct vk_span table, names;
};
struct vk_symbols vk_elf_symbols(struct vk_span cubin);
/* Returns the symbol's name, or NULL past the last. */
const char *vk_elf_symbol(struct vk_symbols symbols, uint64_t index, Elf64_Sym *symbol);

#endif
