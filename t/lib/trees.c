/* The generator of include trees. */
#include "trees.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "tap.h"

#define TOP "../../../../"

/* A header with no guard includes only later names, so every tree ends. Some names are those of
 * valkern's stand-ins, or look like the toolkit's. Bare NVRTC has no stand-ins, so no test is for
 * one. */
static const char *const names[] = {"a.h",   "config.h", "limits.h",     "device_util.h",
                                    "b.cuh", "math.h",   "vector_ops.h", "leaf"};
static const char *const folders[] = {"src", "src/sub", "one",   "one/sub",
                                      "two", "two/sub", "three", "one/sub/sub"};
static const char *const paths[] = {"-I" TOP "one", "-I" TOP "two/",    "-I" TOP "three",
                                    "-I" TOP "src", "-I" TOP "one/sub", "-I" TOP "link",
                                    "-I" TOP "none"};
static const char *const steps[] = {"",        "",        "",        "",        "",
                                    "",        "sub/",    "sub/",    "./",      "../",
                                    "../one/", "../two/", "sub/../", "../link/"};
enum { NAMES = VK_COUNT(names), FOLDERS = VK_COUNT(folders) };

static unsigned below(struct tree *tree, size_t limit)
{
    return (unsigned)(tap_random(&tree->random) % limit);
}

static bool is_standard(unsigned name)
{
    return !strcmp(names[name], "limits.h") || !strcmp(names[name], "math.h");
}

static void add_statement(struct tree *tree, struct vk_buf *text)
{
    vk_buf_printf(text, "x = (x ^ %u) * *out;\n", 1000 + below(tree, 1000000));
}

static void add_include(struct tree *tree, struct vk_buf *text, unsigned name)
{
    char bare[PATH_MAX + 64], whole[sizeof bare + 2];
    bool quoted = below(tree, 3), absolute = tree->absolute && !below(tree, 6);
    if (absolute)
        snprintf(bare, sizeof bare, "%s/%s/%s", tree->root, folders[below(tree, FOLDERS)],
                 names[name]);
    else
        snprintf(bare, sizeof bare, "%s%s",
                 is_standard(name) ? "" : steps[below(tree, VK_COUNT(steps))], names[name]);
    snprintf(whole, sizeof whole, quoted ? "\"%s\"" : "<%s>", bare);
    unsigned form = below(tree, 12);
    if (is_standard(name))
        vk_buf_printf(text, form < 6 ? "#include %s\n" : "#if 0\n#include %s\n#endif\n", whole);
    else if (form < 1)
        vk_buf_printf(text, "#include %s\n", whole);
    else if (form < 5)
        vk_buf_printf(text, "#if __has_include(%s)\n#include %s\n#endif\n", whole, whole);
    else if (form < 6)
        vk_buf_printf(text, "#if HAS(%s)\n  # /* a comment */ include %s\n#endif\n", whole, whole);
    else if (form < 7)
        vk_buf_printf(text, "#if HAS(%s)\nx += %u;\n#endif\n", whole, below(tree, 1000));
    else if (form < 8)
        vk_buf_printf(
            text, "#undef NAME\n#define NAME %s\n#if __has_include(NAME)\n#include NAME\n#endif\n",
            whole);
    else if (form < 9 && !absolute)
        vk_buf_printf(text, "#if HAS(QUOTE(%s))\n#include QUOTE(%s)\n#endif\n", bare, bare);
    else if (form < 10)
        vk_buf_printf(text, "#if HAS(%s)\n%%:inc\\\nlude %s\n#endif\n", whole, whole);
    else
        vk_buf_printf(text, "#if N > 2\n#include %s\n#endif\n// #include %s\n", whole, whole);
}

/* Half of the trees have only #include lines that any scan can follow. */
static void add_plain_include(struct tree *tree, struct vk_buf *text, unsigned name)
{
    const char *step =
        below(tree, 8) || is_standard(name) ? "" : steps[below(tree, VK_COUNT(steps))];
    vk_buf_printf(text, below(tree, 3) ? "#include \"%s%s\"\n" : "#include <%s%s>\n", step,
                  names[name]);
}

static bool is_plain(const struct tree *tree)
{
    return !strcmp(tree->options[0], "-DPLAIN");
}

static char *header_text(struct tree *tree, unsigned name, bool in_memory)
{
    struct vk_buf text = {0};
    unsigned guard = below(tree, 4), number = below(tree, 1000000);
    if (guard == 1)
        vk_buf_puts(&text, "#pragma once\n");
    if (guard >= 2)
        vk_buf_printf(&text, "// A guard.\n#ifndef GUARD_%u\n#define GUARD_%u\n",
                      guard == 2 ? name : number, guard == 2 ? name : number);
    add_statement(tree, &text);
    for (unsigned count = below(tree, 3); count && name + 1 < NAMES; count--)
        (is_plain(tree) ? add_plain_include
                        : add_include)(tree, &text, name + 1 + below(tree, NAMES - name - 1));
    if (!is_plain(tree) && !in_memory && !is_standard(name) && !below(tree, 4))
        vk_buf_printf(&text,
                      below(tree, 4) ? "#if __has_include_next(<%s>)\n#include_next <%s>\n#endif\n"
                                     : "#include_next <%s>\n",
                      names[name], names[name]);
    vk_buf_printf(&text, "x += __LINE__;\n%s", guard >= 2 ? "#endif\n" : "");
    return text.data;
}

static void put_file(struct tree *tree, unsigned folder, unsigned name)
{
    char path[128], other[128];
    snprintf(path, sizeof path, TOP "%s/%s", folders[folder], names[name]);
    unlink(path);
    unsigned kind = below(tree, 8), from = below(tree, FOLDERS);
    snprintf(other, sizeof other, TOP "%s/%s", folders[from], names[name]);
    if (kind == 0 && !link(other, path))
        return;
    if (kind == 1 && !access(other, F_OK)) {
        int depth = 1;
        for (const char *at = folders[folder]; *at; at++)
            depth += *at == '/';
        snprintf(other, sizeof other, "%.*s%s/%s", 3 * depth, TOP, folders[from], names[name]);
        MUST(symlink(other, path));
        return;
    }
    char *text = header_text(tree, name, false);
    tap_write(path, text);
    free(text);
}

static void choose_options(struct tree *tree)
{
    int count = 1;
    tree->options[count++] = "-DN=2";
    for (unsigned left = 1 + below(tree, 4); left; left--)
        tree->options[count++] = paths[below(tree, VK_COUNT(paths))];
    /* The last folder has every name, so that most trees compile. */
    tree->options[count++] = "-I" TOP "all";
    if (!below(tree, 6))
        tree->options[count++] =
            below(tree, 2) ? "--pre-include=early.h" : "--pre-include=" TOP "two/early.h";
    if (!below(tree, 20))
        tree->options[count++] = "--no-source-include";
    tree->options[count] = NULL;
}

static void choose_headers(struct tree *tree, unsigned count)
{
    for (const char **item = tree->headers; *item; item++)
        free((char *)*item);
    memset(tree->headers, 0, sizeof tree->headers);
    for (unsigned name = 0, made = 0; made < count && (name += below(tree, 4)) < NAMES;
         name++, made++) {
        char *spelled;
        MUST(asprintf(&spelled, "%s%s", below(tree, 4) ? "" : "sub/", names[name]) < 0);
        tree->headers[2 * made] = spelled;
        tree->headers[2 * made + 1] = header_text(tree, name, true);
    }
}

static void put_source(struct tree *tree)
{
    struct vk_buf text = {0};
    vk_buf_puts(&text, is_plain(tree)
                           ? ""
                           : "#define HAS(x) __has_include(x)\n#define QUOTE(...) #__VA_ARGS__\n");
    vk_buf_puts(&text, "#ifndef EARLY\n#define EARLY 1\n#endif\nextern \"C\" __global__ void "
                       "k(volatile unsigned *out)\n{\nunsigned x = EARLY;\n");
    for (unsigned count = 3 + below(tree, 4); count; count--)
        (is_plain(tree) ? add_plain_include : add_include)(tree, &text, below(tree, NAMES));
    vk_buf_puts(&text, "*out = x;\n}\n");
    tap_write(TREE_SOURCE, text.data);
    vk_buf_free(&text);
}

static void put_early(struct tree *tree, const char *folder)
{
    char path[128], text[64];
    snprintf(path, sizeof path, "%s/early.h", folder);
    snprintf(text, sizeof text, "#define EARLY %u\n", below(tree, 1000));
    tap_write(path, text);
}

static void enter(struct tree *tree, const char *folder)
{
    MUST(chdir(folder) || !getcwd(tree->root, sizeof tree->root) ||
         vk_make_folders("a/b/c/d", 0777) || chdir("a/b/c/d"));
}

void tree_make(struct tree *tree, const char *folder, uint64_t seed)
{
    char path[128];
    *tree = (struct tree){.random = tap_random(&seed)};
    tree->options[0] = below(tree, 3) ? "-DWILD" : "-DPLAIN";
    tree->absolute = !is_plain(tree) && !below(tree, 6);
    MUST(vk_make_folders(folder, 0777));
    enter(tree, folder);
    for (unsigned i = 0; i < FOLDERS; i++) {
        snprintf(path, sizeof path, TOP "%s", folders[i]);
        MUST(vk_make_folders(path, 0777));
    }
    MUST(vk_make_folders(TOP "all/sub", 0777) ||
         symlink(below(tree, 2) ? "two" : "one", TOP "link"));
    for (unsigned name = 0; name < NAMES; name++) {
        for (unsigned i = 0; i < 2; i++) {
            struct vk_buf text = {0};
            add_statement(tree, &text);
            snprintf(path, sizeof path, TOP "all/%s%s", i ? "sub/" : "", names[name]);
            tap_write(path, text.data);
            vk_buf_free(&text);
        }
        for (unsigned i = 0; i < FOLDERS; i++)
            if (below(tree, 5) < 2)
                put_file(tree, i, name);
    }
    put_early(tree, TOP "two");
    put_early(tree, TOP "all");
    put_source(tree);
    choose_options(tree);
    choose_headers(tree, below(tree, 3) ? 0 : 3);
}

void tree_edit(struct tree *tree)
{
    unsigned kind = below(tree, 12), folder = below(tree, FOLDERS), name = below(tree, NAMES);
    char path[128];
    snprintf(path, sizeof path, TOP "%s/%s", folders[folder], names[name]);
    snprintf(tree->edit, sizeof tree->edit, "edit %u, perhaps of %s", kind, path);
    if (kind < 6) {
        put_file(tree, folder, name);
    } else if (kind < 8) {
        unlink(path);
    } else if (kind == 8) {
        choose_options(tree);
    } else if (kind == 9) {
        choose_headers(tree, below(tree, 4));
    } else if (kind == 10) {
        put_early(tree, (const char *[]){".", TOP "src", TOP "one", TOP "two"}[below(tree, 4)]);
    } else {
        /* The same text in another folder. */
        char other[128];
        snprintf(other, sizeof other, TOP "%s/%s", folders[below(tree, FOLDERS)], names[name]);
        rename(path, other);
    }
}

void tree_move(struct tree *tree, const char *folder)
{
    MUST(chdir(TOP "..") || rename(tree->root, folder));
    enter(tree, folder);
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *where)
{
    return remove(path);
}

void tree_remove(struct tree *tree)
{
    choose_headers(tree, 0);
    MUST(chdir(TOP "..") || nftw(tree->root, remove_one, 8, FTW_DEPTH | FTW_PHYS));
}
