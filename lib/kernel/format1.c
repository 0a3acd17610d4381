/* Reading a dialect kernel's text for what the release of format 1 compiled wrongly. */
#include "kernel/format1.h"

#include <limits.h>
#include <string.h>

#include "base/map.h"
#include "source/brackets.h"

/* The values that a type narrower than int holds. The first stands for any other type. */
static const struct range {
    int least, most;
} ranges[] = {{INT_MIN, INT_MAX},   {0, 1},        {SCHAR_MIN, SCHAR_MAX}, {0, UCHAR_MAX},
              {SHRT_MIN, SHRT_MAX}, {0, USHRT_MAX}};
enum { WIDE, BOOL, CHAR, UNSIGNED_CHAR, SHORT, UNSIGNED_SHORT };
enum { TAKES_INT = 1, DEDUCES = 2 };

struct review {
    const struct vk_constants *values;
    struct vk_span kernel;
    struct vk_map sizes;     /* each one's index */
    struct vk_map planes;    /* the arrays with several extents */
    struct vk_map types;     /* the range of each name's latest declaration */
    struct vk_map functions; /* how each name's overloads take a lone argument */
    bool failed;
};

static void put(struct review *review, struct vk_map *map, struct vk_span name, int value)
{
    review->failed |= vk_map_put(map, name, value) != 0;
}

/* The range of the integer type that ends with these two words, or -1. */
static int type_named(struct vk_span before, struct vk_span word)
{
    bool is_unsigned = vk_span_is(before, "unsigned");
    return vk_span_is(word, "bool")                ? BOOL
           : VK_IS_AMONG(word, "char", "int8_t")   ? CHAR + is_unsigned
           : VK_IS_AMONG(word, "short", "int16_t") ? SHORT + is_unsigned
           : vk_span_is(word, "uint8_t")           ? UNSIGNED_CHAR
           : vk_span_is(word, "uint16_t")          ? UNSIGNED_SHORT
           : VK_IS_AMONG(word, "int", "unsigned", "long", "size_t", "float", "double", "auto") &&
                   !vk_span_is(before, "short")
               ? WIDE
               : -1;
}

static void note_declaration(struct review *review, int type, const char *at)
{
    struct vk_token name;
    do
        name = vk_scan_on(&at);
    while (VK_IS_AMONG(name.text, "*", "&", "const", "volatile", "__restrict__", "int"));
    if (name.kind == VK_NAME)
        put(review, &review->types, name.text, type);
}

/* Only overloads with one parameter, where the choice needs no more knowledge. */
static void note_function(struct review *review, struct vk_span name, const char *at, bool deduces)
{
    const char *end = vk_past_brackets(at);
    if (memchr(at, ',', (size_t)(end - at)) || !strchr("{;", vk_peek(end)))
        return;
    vk_scan_on(&at);
    struct vk_span type = vk_scan_on(&at).text;
    if (vk_span_is(type, "const"))
        type = vk_scan_on(&at).text;
    int earlier = vk_map_get(&review->functions, name),
        way = vk_span_is(type, "int")                                               ? TAKES_INT
              : (deduces && type_named(type, type) < 0) || vk_span_is(type, "auto") ? DEDUCES
                                                                                    : 0;
    if (vk_peek(at) != '*' && vk_peek(at) != '<')
        put(review, &review->functions, name, (earlier < 0 ? 0 : earlier) | way);
}

struct arm {
    int size; /* the index of the size that is all of it, or -1 */
    int type;
};

/* Takes an arm of ?: off the text. It is narrow if it is a comparison, or else a lone cast, name,
 * element or member of a narrow type. */
static struct arm read_arm(const struct review *review, const char **at)
{
    struct vk_span before = {"", 0};
    int count = 0, type = WIDE, cast = -1;
    bool lone = true, compares = false;
    for (struct vk_token token; !strchr(":;,)]}", *(token = vk_scan_on(at)).text.data);
         before = token.text) {
        const char *start = token.text.data;
        if (*start == '?')
            return (struct arm){-1, WIDE};
        if (*start == '(' && !count) {
            const char *inside = *at;
            struct vk_span first = vk_scan_on(&inside).text, second = vk_scan_on(&inside).text;
            cast = vk_span_is(second, ")")  ? type_named(before, first)
                   : vk_peek(inside) == ')' ? type_named(first, second)
                                            : -1;
        }
        if (*start == '(' || *start == '[') {
            *at = vk_past_brackets(start);
        } else if (token.kind == VK_NAME) {
            type = VK_IS_AMONG(token.text, "true", "false") ? BOOL
                   : vk_peek(*at) == '('                    ? type_named(before, token.text)
                                         : vk_map_get(&review->types, token.text);
        } else if (!strncmp(start, "->", 2)) {
            *at = start + 2;
        } else if (token.kind == VK_LITERAL) {
            type = *start == '\'' ? CHAR : WIDE;
        } else if (*start != '.' && (*start != '*' || count > (cast >= 0))) {
            lone = false;
            compares |= (strchr("<>", *start) && start[-1] == ' ' && start[1] == ' ') ||
                        (strchr("<>=!", *start) && start[1] == '=') ||
                        (strchr("&|", *start) && start[1] == *start);
        }
        count++;
    }
    type = compares ? BOOL : !lone ? WIDE : cast >= 0 ? cast : type;
    return (struct arm){count == 1 ? vk_map_get(&review->sizes, before) : -1,
                        type < 0 ? WIDE : type};
}

static bool cuts(const struct review *review, struct arm size, struct arm other)
{
    if (size.size < 0 || size.size >= review->values->count || other.size >= 0)
        return false;
    int value = vk_constant_int(review->values, size.size);
    return value < ranges[other.type].least || value > ranges[other.type].most;
}

/* The value of the name in a pair of brackets that holds nothing else, or -1. */
static int in_brackets(const struct vk_map *names, const char *at)
{
    if (*vk_scan_on(&at).text.data != '(')
        return -1;
    struct vk_span name = vk_scan_on(&at).text;
    return vk_peek(at) == ')' ? vk_map_get(names, name) : -1;
}

static const char *fault_in_variant(const struct review *review, struct vk_span token,
                                    const char *at)
{
    if (*token.data == '?') {
        struct arm first = read_arm(review, &at);
        if (at[-1] != ':' || *at == ':')
            return NULL;
        struct arm second = read_arm(review, &at);
        if (*at != ':' && (cuts(review, first, second) || cuts(review, second, first)))
            return "cut a size short in ?:";
    } else if (vk_map_get(&review->functions, token) == (TAKES_INT | DEDUCES) &&
               in_brackets(&review->sizes, at) >= 0) {
        return "chose the wrong overload for a size";
    } else if (VK_IS_AMONG(token, "is_integral", "is_integral_v", "is_arithmetic",
                           "is_arithmetic_v", "is_signed", "is_signed_v")) {
        const char *end = at + strcspn(at, ">;"),
                   *word = memmem(at, (size_t)(end - at), "decltype", strlen("decltype"));
        if (word && in_brackets(&review->sizes, word + strlen("decltype")) >= 0)
            return "took a size for a class";
    }
    return NULL;
}

static bool is_plane(const struct review *review, const char *at)
{
    struct vk_span name = vk_scan_on(&at).text;
    return vk_map_get(&review->planes, name) >= 0 && vk_peek(at) != '[';
}

static const char *fault_in_generic(const struct review *review, struct vk_span token,
                                    const char *at)
{
    bool read = false;
    if (VK_IS_AMONG(token, "uintptr_t", "intptr_t", "size_t", "uint64_t", "int64_t", "long",
                    "bool")) {
        const char *operand = at;
        char next = *vk_scan_on(&operand).text.data;
        read = in_brackets(&review->planes, next == '>' || next == ')' ? operand : at) >= 0 ||
               (next == ')' && is_plane(review, operand));
    } else if (vk_span_is(token, "if")) {
        read = in_brackets(&review->planes, at) >= 0;
    } else if (*token.data == '!') {
        read = is_plane(review, at);
    } else if (vk_peek(at) == '?') {
        read = vk_map_get(&review->planes, token) >= 0;
    }
    return read ? "read an array's first element in place of its address" : NULL;
}

/* Notes the array in VAL_SHARED(T, name, extents...) if it has several. */
static void note_array(struct review *review, const char *at)
{
    const char *end = vk_past_brackets(at);
    struct vk_span name = {0};
    int commas = 0;
    for (vk_scan_on(&at); at < end;) {
        struct vk_token token = vk_scan_on(&at);
        if (*token.text.data == '(')
            at = vk_past_brackets(token.text.data);
        else if (*token.text.data == ',' && !commas++)
            name = vk_scan_on(&at).text;
    }
    if (commas > 2 && name.size)
        put(review, &review->planes, name, 0);
}

static const char *review_text(struct review *review, const char *at)
{
    struct vk_span before = {"", 0};
    const char *fault = NULL;
    bool inside = false, is_template = false; /* inside the kernel in question */
    int depth = 0;
    for (struct vk_token token; !fault && (token = vk_scan_on(&at)).kind != VK_END;
         before = token.text) {
        const char *next = at;
        char c = *token.text.data;
        int type = token.kind == VK_NAME ? type_named(before, token.text) : -1;
        if (type >= 0)
            note_declaration(review, type, at);
        is_template = vk_span_is(token.text, "template") || (is_template && c != ';' && c != '{');
        if (!inside && vk_span_is(token.text, "VAL_KERNEL") && *vk_scan_on(&next).text.data == '(')
            inside = vk_span_equal(vk_scan_on(&next).text, review->kernel);
        else if (!inside && token.kind == VK_NAME && vk_peek(at) == '(')
            note_function(review, token.text, at, is_template);
        if (!inside)
            continue;
        if (vk_span_is(token.text, "VAL") && *vk_scan_on(&next).text.data == '(')
            put(review, &review->sizes, vk_scan_on(&next).text, (int)review->sizes.count);
        else if (VK_IS_AMONG(token.text, "VAL_SHARED", "VAL_LOCAL"))
            note_array(review, at);
        fault = review->values ? fault_in_variant(review, token.text, at)
                               : fault_in_generic(review, token.text, at);
        depth += (c == '{') - (c == '}');
        inside = c != '}' || depth;
    }
    return fault;
}

int vk_format1_check_build(const struct vk_definition *definition, const struct vk_constants *sizes)
{
    const char *colon = strrchr(definition->name, ':'), *fault = NULL;
    const struct vk_source *source = &definition->source;
    struct review review = {.values = sizes,
                            .kernel = vk_span_of(colon ? colon + 1 : definition->name)};
    /* Headers first, as they declare what the main file uses. */
    for (int i = source->count; definition->form == VK_DIALECT && !fault && i--;)
        if (source->files[i].text.data)
            fault = review_text(&review, source->files[i].text.data);
    vk_map_free(&review.sizes);
    vk_map_free(&review.planes);
    vk_map_free(&review.types);
    vk_map_free(&review.functions);
    if (review.failed)
        return vk_no_memory();
    return fault ? vk_fail(VALKERN_ERROR_NOT_FOUND, "it was built by valkern 1.0, which %s", fault)
                 : VALKERN_OK;
}
