/* Normalizing options, so that a program and a command line that mean the same get the same key. */
#include "source/options.h"

#include <string.h>

#include "base/limits.h"
#include "base/os.h"
#include "base/text.h"

/* Options with a value, longer spellings first. */
static const struct {
    const char *given, *normal;
} spellings[] = {{"--define-macro", "-D"},
                 {"--undefine-macro", "-U"},
                 {"--include-path", "-I"},
                 {"-isystem", "-I"},
                 {"--pre-include", VK_PRE_INCLUDE},
                 {"-include", VK_PRE_INCLUDE},
                 {"--gpu-architecture", "-arch="},
                 {"-arch", "-arch="},
                 {"--std", "--std="},
                 {"-std", "--std="},
                 {"--fmad", "--fmad="},
                 {"-fmad", "--fmad="},
                 {"--maxrregcount", "--maxrregcount="},
                 {"-maxrregcount", "--maxrregcount="},
                 {"--ptxas-options", "--ptxas-options="},
                 {"-Xptxas", "--ptxas-options="},
                 {"--compiler-options", "--compiler-options="},
                 {"-Xcompiler", "--compiler-options="},
                 {"-Xcudafe", "-Xcudafe="},
                 {"-D", "-D"},
                 {"-U", "-U"},
                 {"-I", "-I"}};

/* Whether the option, with one dash or two, has one of these names. */
static bool is_among(const char *option, const char *names)
{
    struct vk_span name = {option + strspn(option, "-"), 0};
    name.size = strcspn(name.data, "= ,");
    for (struct vk_span item; *option == '-' && vk_next_item(&names, ' ', &item);)
        if (vk_span_equal(item, name))
            return true;
    return false;
}

bool vk_option_relocates(const char *option)
{
    return is_among(option, "dc device-c") ||
           (is_among(option, "rdc relocatable-device-code") && strstr(option, "true"));
}

bool vk_options_want_nvcc(const struct vk_options *options)
{
    return vk_name_index(options->list, options->count, vk_span_of(VK_NVCC)) >= 0;
}

/* NVRTC's and nvcc's, beside those above. */
static const char with_value[] =
    "compiler rdc relocatable-device-code dopt Ofc Ofast-compile ftz prec-sqrt prec-div "
    "modify-stack-limit jtd "
    "jump-table-density device-stack-protector frandom-seed builtin-move-forward "
    "builtin-initializer-list create-pch "
    "use-pch pch-dir pch-verbose pch-messages instantiate-templates-in-pch opt-info "
    "optimization-info diag-error "
    "diag-suppress diag-warn brief-diag brief-diagnostics time split-compile fdevice-time-trace "
    "ccbin "
    "compiler-bindir gencode generate-code code gpu-code Werror default-stream optimize "
    "options-file optf x";

bool vk_option_takes_next(const char *option)
{
    if (is_among(option, with_value) && !strpbrk(option, "= "))
        return true;
    for (size_t i = 0; i < VK_COUNT(spellings); i++)
        if (!strcmp(option, spellings[i].given))
            return true;
    return false;
}

/* Takes one option off the list, with its value if that stands apart. */
static int take(const char *const **given, struct vk_buf *out)
{
    const char *option = *(*given)++;
    if (*option != '-')
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "'%s' is not a compiler option: those start with '-'", option);
    for (size_t i = 0; i < VK_COUNT(spellings); i++) {
        size_t length = strlen(spellings[i].given);
        if (strncmp(option, spellings[i].given, length) != 0)
            continue;
        const char *value = option + length;
        value = *value ? value + strspn(value, "= ") : **given ? *(*given)++ : "";
        if (!*value)
            return vk_fail(VALKERN_ERROR_ARGUMENT, "the option %s needs a value", option);
        vk_buf_printf(out, "%s%s", spellings[i].normal, value);
        return VALKERN_OK;
    }
    vk_buf_puts(out, option);
    if (**given && ***given != '-' && !strchr(option, '='))
        vk_buf_printf(out, "=%s", *(*given)++);
    return VALKERN_OK;
}

static bool is_macro(const char *option)
{
    return option[1] == 'D' || option[1] == 'U';
}

static bool sorts_before(const char *a, const char *b)
{
    if (!is_macro(a) || !is_macro(b))
        return is_macro(a) || (!is_macro(b) && !strcmp(a, VK_NVCC));
    size_t length_a = strcspn(a, "=("), length_b = strcspn(b, "=(");
    int order = strncmp(a + 2, b + 2, (length_a < length_b ? length_a : length_b) - 2);
    return order ? order < 0 : length_a < length_b;
}

/* A build may depend on nothing but its key, and leaves nothing but its entry. */
static int check_effects(const char *option)
{
    static const char assembler[] = "--ptxas-options=";
    bool uses_file =
        is_among(option, "time fdevice-time-trace create-pch use-pch options-file optf");
    for (const char *at = option + strlen(assembler);
         !strncmp(option, assembler, strlen(assembler)) && *at; at += strcspn(at, " ,"))
        uses_file |= is_among(
            at += strspn(at, " ,"),
            "o output-file options-file optf knobs-file apply-controls fdevice-time-trace time");
    uses_file |= is_among(
        option,
        "o output-file odir output-directory keep keep-dir save-temps MD MMD MF dependency-output");
    if (uses_file)
        return vk_fail(
            VALKERN_ERROR_ARGUMENT,
            "the option %s is refused: it makes the compiler read or write a file of its own",
            option);
    if (is_among(option, "fdevice-syntax-only optix-ir E preprocess M MM c compile ptx cuda fatbin "
                         "lib link run dlink dryrun"))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the option %s is refused: it gives no code that a GPU can run", option);
    return VALKERN_OK;
}

static int add(struct vk_options *options, const char *option)
{
    /* The worker precompiles headers itself where that is safe. */
    if (is_among(option, "pch pch-dir pch-verbose pch-messages instantiate-templates-in-pch"))
        return VALKERN_OK;
    /* The target is the GPU's, or that of -arch. */
    if (!strcmp(option, "--compiler=nvrtc") ||
        is_among(option, "gencode generate-code code gpu-code cubin"))
        return VALKERN_OK;
    if (is_among(option, "compiler") && strcmp(option, VK_NVCC) != 0)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%s is neither " VK_NVCC " nor --compiler=nvrtc",
                       option);
    if (check_effects(option))
        return VALKERN_ERROR_ARGUMENT;
    if (option[1] == 'I') {
        options->folders[options->folder_count++] = option + 2;
        return VALKERN_OK;
    }
    if (!strncmp(option, "-arch=", 6)) {
        options->target = vk_arch_parse(option + 6);
        return options->target || !strcmp(option + 6, "native")
                   ? VALKERN_OK
                   : vk_fail(VALKERN_ERROR_ARGUMENT, "'%s' is not an architecture such as sm_90",
                             option + 6);
    }
    if (strpbrk(option, "\n\r\xff"))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "an option may not have a line break or the byte 0xff: %s", option);
    if (is_macro(option) && !vk_is_name((struct vk_span){option + 2, strcspn(option + 2, "=(")}))
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%s does not name a macro", option);
    int at = 0;
    for (int end = options->count; at < end;) {
        int middle = (at + end) / 2;
        if (sorts_before(option, options->list[middle]))
            end = middle;
        else
            at = middle + 1;
    }
    memmove(&options->list[at + 1], &options->list[at],
            (size_t)(options->count++ - at) * sizeof option);
    options->list[at] = option;
    return VALKERN_OK;
}

int vk_options_parse(struct vk_arena *arena, const char *const *given, struct vk_options *options)
{
    size_t count = 0;
    while (given && given[count])
        count++;
    if (count > VK_MAX_OPTIONS)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%zu options are more than the limit of %d", count,
                       VK_MAX_OPTIONS);
    *options = (struct vk_options){.list = vk_arena_alloc(arena, (count + 1) * sizeof(char *)),
                                   .folders = vk_arena_alloc(arena, (count + 1) * sizeof(char *))};
    int status = options->list && options->folders ? VALKERN_OK : vk_no_memory();
    while (!status && given && *given) {
        struct vk_buf text = {0};
        status = take(&given, &text);
        const char *option = vk_arena_take(arena, &text);
        if (!status)
            status = option ? add(options, option) : vk_no_memory();
    }
    return status;
}
