/* Architecture names and compatibility. */
#include "source/arch.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct vk_arch_name vk_arch_name(vk_arch arch)
{
    static const char *const suffixes[] = {"", "a", "f", "?"};
    struct vk_arch_name name;
    snprintf(name.text, sizeof name.text, "sm_%d%s", vk_arch_number(arch), suffixes[arch % 4]);
    return name;
}

vk_arch vk_arch_parse(const char *text)
{
    static const char *const prefixes[] = {"sm_", "sm", "compute_", ""};
    size_t i = 0;
    while (strncasecmp(text, prefixes[i], strlen(prefixes[i])) != 0)
        i++;
    int number = 0;
    for (text += strlen(prefixes[i]); *text >= '0' && *text <= '9' && number < 1000; text++) {
        number = 10 * number + *text - '0';
        text += text[1] == '.' && text[2];
    }
    unsigned suffix = *text == 'a' ? 1 : *text == 'f' ? 2 : 0;
    return number >= 50 && number < 1000 && !text[suffix != 0] ? vk_arch_make(number) + suffix : 0;
}

unsigned vk_arch_suits(vk_arch image, vk_arch gpu)
{
    int built = vk_arch_number(image), have = vk_arch_number(gpu);
    if (built / 10 != have / 10 || built > have || (built < have && image % 4 == 1))
        return 0;
    return image == gpu ? 4096 : 4 * (unsigned)built + 3 - image % 4;
}
