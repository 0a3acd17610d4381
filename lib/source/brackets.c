/* Looking ahead in CUDA source. */
#include "source/brackets.h"

#include <string.h>

char vk_peek(const char *at)
{
    return *vk_scan_on(&at).text.data;
}

const char *vk_past_brackets(const char *at)
{
    int depth = 0;
    do {
        struct vk_token token = vk_scan_on(&at);
        if (token.kind == VK_END)
            break;
        if (token.kind == VK_MARK)
            depth += !!strchr("([", *token.text.data) - !!strchr(")]", *token.text.data);
    } while (depth > 0);
    return at;
}
