/* Like the driver, this trusts what it is given: a damaged image may crash it, and so fail the
 * test. */
#include "image.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Elf64_Shdr *sections(const struct image *image)
{
    return (const void *)(image->bytes + ((const Elf64_Ehdr *)image->bytes)->e_shoff);
}

static const Elf64_Shdr *section(const struct image *image, const char *start, const char *rest)
{
    const Elf64_Ehdr *elf = (const void *)image->bytes;
    char name[4096];
    snprintf(name, sizeof name, "%s%s", start, rest);
    for (int i = 0; i < elf->e_shnum; i++)
        if (!strcmp(image->bytes + sections(image)[elf->e_shstrndx].sh_offset +
                        sections(image)[i].sh_name,
                    name))
            return &sections(image)[i];
    return NULL;
}

static const Elf64_Sym *symbol_named(const struct image *image, const char *name, unsigned *index)
{
    const Elf64_Shdr *table = section(image, ".symtab", "");
    const Elf64_Sym *all = (const void *)(image->bytes + table->sh_offset);
    for (*index = 0; *index < table->sh_size / sizeof *all; ++*index)
        if (!strcmp(image->bytes + sections(image)[table->sh_link].sh_offset + all[*index].st_name,
                    name))
            return &all[*index];
    return NULL;
}

static int number_after(const char *text, const char *mark, int otherwise)
{
    const char *at = text ? strstr(text, mark) : NULL;
    return at ? (int)strtol(at + strlen(mark), NULL, 10) : otherwise;
}

bool image_read(struct image *image, const char *bytes)
{
    Elf64_Ehdr elf = {0};
    *image = (struct image){.ptx = strncmp(bytes, ELFMAG, SELFMAG) != 0, .answer = -1};
    if (image->ptx && !strstr(bytes, "\n.target sm_"))
        return false;
    if (!image->ptx)
        memcpy(&elf, bytes, sizeof elf);
    size_t end_of_sections = elf.e_shoff + elf.e_shnum * sizeof(Elf64_Shdr),
           end_of_segments = elf.e_phoff + elf.e_phnum * sizeof(Elf64_Phdr);
    image->size = image->ptx                          ? strlen(bytes) + 1
                  : end_of_sections > end_of_segments ? end_of_sections
                                                      : end_of_segments;
    image->bytes = memcpy(malloc(image->size), bytes, image->size);
    if (image->ptx) {
        const char *target = strstr(bytes, "\n.target sm_") + 12;
        image->arch = number_after(target, "", 0);
        image->specific = target[strspn(target, "0123456789")] == 'a';
        image->answer = number_after(bytes, " answer = ", -1);
        return true;
    }
    unsigned index;
    const Elf64_Sym *answer = symbol_named(image, "answer", &index);
    image->arch = (int)(elf.e_ident[EI_ABIVERSION] >= 8 ? elf.e_flags >> 8 : elf.e_flags) & 0xff;
    image->specific = memmem(bytes, image->size, "sm_90a", 6) != NULL;
    if (answer && sections(image)[answer->st_shndx].sh_type != SHT_NOBITS)
        memcpy(&image->answer,
               bytes + sections(image)[answer->st_shndx].sh_offset + answer->st_value, sizeof(int));
    return true;
}

static bool ptx_kernel(const struct image *image, const char *symbol, struct image_kernel *kernel)
{
    char entry[4096];
    snprintf(entry, sizeof entry, ".entry %s(", symbol);
    const char *at = strstr(image->bytes, entry), *end = at ? strchr(at, ')') : NULL;
    while (end && (at = strstr(at + 1, ".param ")) && at < end) {
        const char *type = strchr(at + 1, '.'), *array = memchr(at, '[', strcspn(at, "\n"));
        kernel->params[kernel->param_count++] =
            array ? number_after(array, "[", 0) : number_after(type + 2, "", 0) / 8;
    }
    kernel->registers = 32;
    return end != NULL;
}

static void read_info(const struct image *image, const Elf64_Shdr *info, unsigned function,
                      struct image_kernel *kernel)
{
    const unsigned char *at = (const unsigned char *)image->bytes + info->sh_offset,
                        *end = at + info->sh_size;
    for (; at < end; at += 4 + (at[0] == 4 ? at[2] + 256 * at[3] : 0)) {
        const unsigned *words = (const void *)(at + 4);
        if (at[1] == 0x2f && words[0] == function)
            kernel->registers = (int)words[1];
        if (at[1] == 0x11 && words[0] == function)
            kernel->local_bytes = words[1];
        if (at[1] == 0x05)
            kernel->max_threads = (int)(words[0] * words[1] * words[2]);
        if (at[1] == 0x17 || at[1] == 0x45) {
            kernel->params[words[1] & 0xff] = at[1] == 0x17 ? words[2] >> 18 : words[2] & 0xffff;
            kernel->param_count++;
        }
    }
}

bool image_kernel(const struct image *image, const char *symbol, struct image_kernel *kernel)
{
    unsigned function;
    *kernel = (struct image_kernel){.max_threads = 1024};
    if (image->ptx)
        return ptx_kernel(image, symbol, kernel);
    const Elf64_Shdr *info = section(image, ".nv.info.", symbol),
                     *shared = section(image, ".nv.shared.", symbol);
    if (!info || !symbol_named(image, symbol, &function))
        return false;
    read_info(image, info, function, kernel);
    read_info(image, section(image, ".nv.info", ""), function, kernel);
    if (shared)
        kernel->static_bytes =
            shared->sh_size - (image->arch >= 90 && shared->sh_size >= 1024 ? 1024 : 0);
    int by_registers =
        16384 / ((kernel->registers * 32 + 255) / 256 * 256 + !kernel->registers) * 4 * 32;
    if (by_registers < kernel->max_threads)
        kernel->max_threads = by_registers;
    return true;
}

bool image_variable(const struct image *image, const char *symbol, const char **start,
                    size_t *bytes)
{
    const Elf64_Sym *found = image->ptx ? NULL : symbol_named(image, symbol, &(unsigned){0});
    if (!found)
        return false;
    const Elf64_Shdr *home = &sections(image)[found->st_shndx];
    *start = home->sh_type == SHT_NOBITS ? NULL : image->bytes + home->sh_offset + found->st_value;
    *bytes = found->st_size;
    return true;
}
