/* Which of a dialect kernel's builds of format 1 are refused, for what its text shows. */
#include <stdio.h>

#include "kernel/format1.h"
#include "tap.h"

enum { GENERIC = -1000 };

static const struct {
    const char *body;
    int n;
    bool refused;
} cases[] = {{"*out = full ? n : length[i];", 300, true},
             {"*out = full ? n : length[i];", 255, false},
             {"*out = full ? n : length[i];", -1, true},
             {"*out = full ? n : length[i];", GENERIC, false},
             {"*out = full ? *length : n;", 256, true},
             {"*out = full ? m : *length;", 256, false},
             {"*out = full ? n : *length + 1;", 300, false},
             {"*out = full ? n + 0 : *length;", 300, false},
             {"*out = full ? n : (int)*length;", 300, false},
             {"*out = full ? n : (short)i;", 40000, true},
             {"*out = full ? n : (unsigned short)i;", 40000, false},
             {"*out = full ? n : row->count;", 40000, true},
             {"*out = full ? n : out[*length];", 300, false},
             {"*out = full ? n : min(*length, 3);", 300, false},
             {"*out = full ? n : static_cast<int>(*length);", 300, false},
             {"*out = full ? n : val::min(*length, 3);", 300, false},
             {"*out = full ? n : i >> 2;", 300, false},
             {"*out = full ? n : i > 2 ? 5 : 6;", 300, false},
             {"{ int length = 3; *out = full ? n : length; }", 300, false},
             {"VAL_LET(w, n > 8 ? n : n > 4);", 300, true},
             {"VAL_LET(w, n > 8 ? n : n > 4);", 1, false},
             {"*out = pick(n);", 4, true},
             {"*out = pick(+n) + plain(n);", 4, false},
             {"*out = cuda::std::is_integral_v<decltype(n)>;", 4, true},
             {"*out = cuda::std::is_integral_v<decltype(i)>;", 4, false},
             {"*out = (uintptr_t)tile;", GENERIC, true},
             {"*out = (uintptr_t)tile;", 4, false},
             {"*out = reinterpret_cast<size_t>(tile);", GENERIC, true},
             {"*out = tile ? 1 : 2;", GENERIC, true},
             {"if (tile) *out = 1;", GENERIC, true},
             {"*out = (long)tile[1][1] + (size_t)line + (line ? 1 : 2);", GENERIC, false},
             {"} VAL_KERNEL(other, VAL(n), bool b) { b ? n : b;", 300, false}};

int main(void)
{
    tap_begin();
    for (size_t i = 0; i < VK_COUNT(cases); i++) {
        char text[1024];
        snprintf(
            text, sizeof text,
            "struct row { short count; };\n"
            "int pick(int) { return 1; } template <class T> int pick(T) { return 2; }\n"
            "int plain(int); template <class T> int plain(T *);\n"
            "VAL_KERNEL(k, VAL(m), VAL(n), const unsigned char *__restrict__ length, int *out,\n"
            "           int full, int i, row *row)\n"
            "{ VAL_SHARED(int, tile, n, m); VAL_LOCAL(int, line, val::max(n, m)); %s }\n",
            cases[i].body);
        struct vk_definition definition;
        struct vk_constants sizes = vk_constants_of_ints((int[]){2, cases[i].n}, 2);
        MUST(vk_definition_load(&definition, &(valkern_spec){.name = "k", .text = text}, VK_DIALECT,
                                false));
        IS(vk_format1_check_build(&definition, cases[i].n == GENERIC ? NULL : &sizes),
           cases[i].refused ? VALKERN_ERROR_NOT_FOUND : VALKERN_OK, "%s at %d %s", cases[i].body,
           cases[i].n, cases[i].refused ? "is refused" : "serves");
        vk_definition_free(&definition);
    }
    return tap_end();
}
