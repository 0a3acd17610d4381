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

/* A Tegra's cubins run on that chip alone, and it runs no others. */
static bool is_tegra(int number)
{
    return number == 53 || number == 62 || number == 72 || number == 87 || number == 101 ||
           number == 110;
}

static bool runs_on(vk_arch image, int gpu)
{
    int built = vk_arch_number(image);
    return built == gpu || (built < gpu && built / 10 == gpu / 10 && image % 4 != 1 &&
                            !is_tegra(built) && !is_tegra(gpu));
}

vk_arch vk_arch_wanted(vk_arch asked, vk_arch gpu)
{
    return !vk_arch_is_plain(asked) && vk_arch_is_plain(gpu) && runs_on(asked, vk_arch_number(gpu))
               ? asked
               : gpu;
}

unsigned vk_arch_suits(vk_arch image, vk_arch wanted)
{
    if (!vk_arch_is_plain(image) || !vk_arch_is_plain(wanted))
        return image == wanted ? image : 0;
    return runs_on(image, vk_arch_number(wanted)) ? image : 0;
}

vk_arch vk_arch_next_special(vk_arch gpu, vk_arch after)
{
    for (vk_arch arch = after ? after - 1 : gpu + 2; arch / 40 == gpu / 40 && arch; arch--)
        if (arch % 4 != 3 && !vk_arch_is_plain(arch) && runs_on(arch, vk_arch_number(gpu)))
            return arch;
    return 0;
}
