/* Reading the parameter list that libstdc++'s demangler prints. */
#include "kernel/signature.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"

static char *(*demangle)(const char *symbol, char *buffer, size_t *length, int *status);

/* Only on demand, since a C program should not pay for loading it. */
static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library)
        *(void **)&demangle = dlsym(library, "__cxa_demangle");
}

static const struct scalar {
    const char *name;
    int kind;
    unsigned bytes;
} scalars[] = {{"void", VALKERN_KIND_VOID, 0},
               {"bool", VALKERN_KIND_BOOL, 1},
               {"char", (char)-1 < 0 ? VALKERN_KIND_SIGNED : VALKERN_KIND_UNSIGNED, 1},
               {"signed char", VALKERN_KIND_SIGNED, 1},
               {"short", VALKERN_KIND_SIGNED, 2},
               {"int", VALKERN_KIND_SIGNED, 4},
               {"long", VALKERN_KIND_SIGNED, 8},
               {"long long", VALKERN_KIND_SIGNED, 8},
               {"unsigned char", VALKERN_KIND_UNSIGNED, 1},
               {"unsigned short", VALKERN_KIND_UNSIGNED, 2},
               {"unsigned int", VALKERN_KIND_UNSIGNED, 4},
               {"unsigned long", VALKERN_KIND_UNSIGNED, 8},
               {"unsigned long long", VALKERN_KIND_UNSIGNED, 8},
               {"__half", VALKERN_KIND_FLOAT, 2},
               {"float", VALKERN_KIND_FLOAT, 4},
               {"double", VALKERN_KIND_FLOAT, 8},
               {"__nv_bfloat16", VALKERN_KIND_BFLOAT, 2}};

static struct scalar scalar_named(struct vk_span name)
{
    for (size_t i = 0; i < VK_COUNT(scalars); i++)
        if (vk_span_is(name, scalars[i].name))
            return scalars[i];
    return (struct scalar){0};
}

static bool take_end(struct vk_span *text, const char *end)
{
    size_t length = strlen(end);
    bool has = text->size >= length && !memcmp(text->data + text->size - length, end, length);
    text->size -= has ? length : 0;
    return has;
}

/* The demangler puts a qualifier after what it qualifies. Returns whether const is among them. */
static bool take_qualifiers(struct vk_span *type)
{
    take_end(type, " restrict");
    take_end(type, " volatile");
    return take_end(type, " const");
}

static void describe(struct vk_span type, valkern_parameter *parameter)
{
    const char *rows = memmem(type.data, type.size, " (*) [", 6);
    take_qualifiers(&type);
    if (rows && take_end(&type, "]")) {
        type.size = (size_t)(rows - type.data);
    } else if (!take_end(&type, "*")) {
        int kind = scalar_named(type).kind;
        parameter->kind = kind ? kind : parameter->kind;
        return;
    }
    parameter->kind = VALKERN_KIND_POINTER;
    parameter->is_const = take_qualifiers(&type);
    struct scalar element =
        take_end(&type, "*") ? (struct scalar){"", VALKERN_KIND_POINTER, 8} : scalar_named(type);
    parameter->element_kind = element.kind;
    parameter->element_bytes = element.bytes;
}

/* What follows the bracket that the text's last character closes, or NULL. */
static const char *parameter_list(const char *text)
{
    int depth = 0;
    for (const char *at = text + strlen(text); at-- > text;)
        if (!(depth += (*at == ')') - (*at == '(')))
            return *at == '(' ? at + 1 : NULL;
    return NULL;
}

void vk_symbol_parameters(const char *symbol, valkern_parameter *list, int count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (strncmp(symbol, "_Z", 2) != 0 || pthread_once(&once, load_demangler) || !demangle)
        return;
    char *text = demangle(symbol, NULL, NULL, &(int){0});
    const char *start = text ? parameter_list(text) : NULL;
    int round = 0, angles = 0;
    for (const char *at = start; at && *at && count > 0; at++) {
        round += (*at == '(') - (*at == ')');
        angles += round ? 0 : (*at == '<') - (*at == '>');
        if (round < 0 || (*at == ',' && !round && !angles)) {
            start += *start == ' ';
            describe((struct vk_span){start, (size_t)(at - start)}, list++);
            count--;
            start = at + 1;
        }
    }
    free(text);
}
