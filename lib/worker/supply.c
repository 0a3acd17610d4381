/* Choosing among the stand-ins in lib/source/libc, by the names that the compiler missed. */
#include "worker/supply.h"

#include <string.h>

#include "base/text.h"
#include "source/embedded.h"

enum need { LATER_CXX = 1, HOST_FUNCTION = 2, OVERLOAD = 4, GLOBAL = 8, IN_STD = 16 };

#define INCLUDE "--pre-include="

/* In the order of inclusion and of search, so the cheap ones come first. */
static const struct {
    const char *option;
    unsigned meets;
} headers[] = {{INCLUDE "valkern-raised.h", LATER_CXX},
               {INCLUDE "valkern-host.h", HOST_FUNCTION},
               {INCLUDE "valkern-promote.h", OVERLOAD},
               {INCLUDE "math.h", GLOBAL},
               {INCLUDE "limits.h", GLOBAL},
               {INCLUDE "float.h", GLOBAL},
               {INCLUDE "stddef.h", GLOBAL},
               {INCLUDE "stdint.h", GLOBAL},
               {INCLUDE "stdlib.h", GLOBAL},
               {INCLUDE "valkern-types.h", GLOBAL},
               {INCLUDE "cstddef", IN_STD},
               {INCLUDE "cstdint", IN_STD},
               {INCLUDE "cmath", IN_STD},
               {INCLUDE "cstdio", IN_STD},
               {INCLUDE "cstdlib", IN_STD},
               {INCLUDE "cstring", IN_STD},
               {INCLUDE "valkern-more-math.h", GLOBAL | IN_STD | OVERLOAD},
               {INCLUDE "valkern-more-stddef.h", GLOBAL | IN_STD},
               {INCLUDE "limits", IN_STD},
               {INCLUDE "type_traits", IN_STD},
               {INCLUDE "utility", IN_STD},
               {INCLUDE "iterator", IN_STD},
               {INCLUDE "algorithm", IN_STD},
               {INCLUDE "functional", IN_STD}};
enum { RAISED = 1 };

/* A message that ends in a quote goes on with a name. */
static const struct {
    const char *text;
    enum need need;
} messages[] = {{"cuda/std needs a later C++", LATER_CXX},
                {"marked as a __host__ function is not allowed", HOST_FUNCTION},
                {"instance of overloaded function \"", OVERLOAD},
                {"error: identifier \"", GLOBAL},
                {"the global scope has no \"", GLOBAL},
                {"namespace \"std\" has no member \"", IN_STD}};

static size_t word_length(const char *at)
{
    size_t length = 0;
    bool number = *at >= '0' && *at <= '9';
    while (vk_is_name_char(at[length]) || (number && at[length] == '.'))
        length++;
    return length;
}

/* The stand-ins keep to reserved names for their own use, so any other word is one that they give.
 */
static bool mentions(const char *option, struct vk_span name)
{
    const char *at = vk_embedded_find(vk_embedded_headers, option + strlen(INCLUDE))->text.data;
    for (size_t length; *at; at += length + !length) {
        if (!strncmp(at, "/*", 2))
            length = (size_t)(strstr(at, "*/") - at);
        else if (!strncmp(at, "#include", 8) || !strncmp(at, "#pragma", 7))
            length = strcspn(at, "\n");
        else if ((length = word_length(at)) && vk_span_equal((struct vk_span){at, length}, name))
            return true;
    }
    return false;
}

/* The first header that may help and has not been tried, or 0. */
static vk_supplies find(vk_supplies tried, enum need need, const char *quoted)
{
    if (quoted && !strncmp(quoted, "std::", 5))
        quoted += 5;
    for (size_t i = 0; i < VK_COUNT(headers); i++)
        if (!(tried >> i & 1) && headers[i].meets & need &&
            (!quoted || mentions(headers[i].option, (struct vk_span){quoted, word_length(quoted)})))
            return (vk_supplies)1 << i;
    return 0;
}

bool vk_supplies_extend(vk_supplies *supplies, const char *log)
{
    vk_supplies tried = *supplies;
    for (size_t i = 0; i < VK_COUNT(messages); i++)
        for (const char *at = log; (at = strstr(at, messages[i].text));) {
            at += strlen(messages[i].text);
            *supplies |= find(tried, messages[i].need, at[-1] == '"' ? at : NULL);
        }
    return *supplies != tried;
}

static void add_pointer(struct vk_buf *list, const char *text)
{
    vk_buf_add(list, &text, sizeof text);
}

void vk_supplies_options(vk_supplies supplies, const char *const *given, int count,
                         struct vk_buf *options)
{
    const char *own = NULL;
    for (size_t i = 0; i < VK_COUNT(headers); i++)
        if (supplies >> i & 1)
            add_pointer(options, headers[i].option);
    for (int i = 0; i < count; i++)
        if (supplies & RAISED && !strncmp(given[i], "--std=", 6))
            own = given[i];
        else
            add_pointer(options, given[i]);
    if (own) {
        add_pointer(options, "--std=c++17");
        add_pointer(options, strstr(own, "14") ? "-DVALKERN_OWN_STD_=201402L"
                                               : "-DVALKERN_OWN_STD_=201103L");
    }
}
