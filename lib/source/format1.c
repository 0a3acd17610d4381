/* The ways in which a flat set of headers differs from a search. */
#include "source/format1.h"

#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "source/guess.h"
#include "source/macros.h"
#include "source/scan.h"
#include "source/toolkit.h"

bool vk_format1_reserves(const char *name)
{
    const char *names =
        "assert.h cassert cfloat climits cmath cstddef cstdint cstdio float.h limits.h math.h "
        "stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h valkern/generic.cuh "
        "valkern/guards.cuh valkern/kernel.cuh valkern/variant.cuh valkern/view.cuh";
    for (struct vk_span item; vk_next_item(&names, ' ', &item);)
        if (*item.data == *name && vk_span_is(item, name))
            return true;
    return false;
}

static int misread(const char *what, const struct vk_file *file)
{
    return vk_fail(VALKERN_ERROR_NOT_FOUND,
                   "it was built by valkern 1.0, which may have misread %s in %s", what,
                   file->path ? file->path : file->name);
}

struct review {
    struct vk_finder *finder;
    struct vk_macros macros;
    struct vk_buf computed; /* a file and a line for each */
    const struct vk_file *toolkit_user;
};

/* `renamed` says that the flat set had the operand rewritten to its file's name. */
static int review_header(struct review *review, const struct vk_file *file, const char **at,
                         bool renamed, bool test)
{
    struct vk_finder *finder = review->finder;
    struct vk_lookup *lookup;
    struct vk_span header;
    char name[PATH_MAX];
    const char *start = vk_scan_header(at, &header);
    if (!header.data) {
        vk_buf_add(&review->computed, (const void *[]){file, start},
                   renamed ? 2 * sizeof(void *) : 0);
        return vk_buf_status(&review->computed);
    }
    snprintf(name, sizeof name, "%.*s", (int)header.size, header.data);
    if (vk_is_dialect_header(name))
        return VALKERN_OK;
    int status = vk_find_included(finder, file->first, name, *start == '"', &lookup);
    if (status || lookup->unknown)
        return status;
    int flat = vk_map_get(&finder->file_names, header);
    bool in_set = flat >= 0 && flat < finder->guessed;
    if (!lookup->file && vk_is_toolkit_name(name) && !vk_is_toolkit_name(file->name))
        review->toolkit_user = file;
    if (lookup->file ? !renamed && !in_set && !vk_format1_reserves(name)
                     : in_set && (test || vk_is_toolkit_name(name)))
        return misread(test ? "__has_include" : "#include", file);
    return VALKERN_OK;
}

/* In a condition, any macro that is given a header's name may stand for __has_include. */
static int review_file(struct review *review, const struct vk_file *file)
{
    const char *at = file->text.data;
    bool condition = false;
    int status = VALKERN_OK;
    for (struct vk_token last = {0}, token; !status && (token = vk_scan(&at)).kind != VK_END;
         last = token) {
        bool directive = vk_span_is(last.text, "#");
        condition =
            token.kind != VK_NEWLINE &&
            (condition ||
             (directive && (vk_span_is(token.text, "if") || vk_span_is(token.text, "elif"))));
        if (directive && vk_span_is(token.text, "include_next"))
            status = misread("#include_next", file);
        else if (directive && vk_span_is(token.text, "define"))
            vk_macros_define(&review->macros, at);
        else if (directive && vk_span_is(token.text, "include") && review->finder->reach != VK_FLAT)
            status = review_header(review, file, &at, true, false);
        else if (review->finder->tests && last.kind == VK_NAME && vk_span_is(token.text, "(") &&
                 (condition || vk_span_is(last.text, "__has_include")))
            status = review_header(review, file, &at, vk_span_is(last.text, "__has_include"), true);
    }
    return status;
}

/* A header that the scan could not name was read from the disk, outside the key, if at all. */
static int review_computed(struct review *review)
{
    int status = VALKERN_OK;
    for (int i = 0; !status && i < vk_list_count(&review->computed); i += 2) {
        struct vk_buf headers = {0};
        const char *line = vk_list_at(&review->computed, i + 1);
        if (!(status = vk_macros_expand(&review->macros, line, &headers)) && review->macros.gave_up)
            status = misread("a header's name that comes from a macro",
                             vk_list_at(&review->computed, i));
        vk_buf_free(&headers);
    }
    return status;
}

/* A file that is linked into two folders had the neighbours of the first in both. */
static int review_links(struct vk_finder *finder)
{
    int status = VALKERN_OK, count = vk_list_count(&finder->lookups);
    for (int i = 0; !status && i < count; i++) {
        struct vk_lookup *link = vk_list_at(&finder->lookups, i), *other;
        if (!link->guessed || !link->file || link->home == link->file->first)
            continue;
        for (int j = 0; !status && j < count; j++) {
            const struct vk_lookup *near = vk_list_at(&finder->lookups, j);
            if (near->way == VK_BESIDE && near->base == link->file->first &&
                !(status = vk_find(finder, VK_BESIDE, link, near->name, &other)) &&
                other->file != near->file)
                status = misread("what lies beside a link", link->file);
        }
    }
    return status;
}

/* The toolkit's headers took their own CCCL, whatever the user's path held. */
static int review_toolkit(struct vk_finder *finder, const struct vk_file *user)
{
    static const char *const folders[] = {"cuda/std/", "cub/", "thrust/", "nv/"};
    for (size_t i = 0; user && i < VK_COUNT(folders); i++)
        if (vk_finder_has_folder(finder, folders[i]))
            return misread("the toolkit's headers, beside another CCCL,", user);
    return VALKERN_OK;
}

int vk_format1_check(struct vk_finder *finder)
{
    struct review review = {.finder = finder};
    int status = VALKERN_OK;
    for (int i = 0; !status && i < finder->guessed; i++) {
        const struct vk_file *file = vk_list_at(&finder->files, i);
        if (file->text.data && (file->first || finder->reach == VK_FLAT))
            status = review_file(&review, file);
    }
    if (!status && !(status = review_computed(&review)) && !(status = review_links(finder)))
        status = review_toolkit(finder, review.toolkit_user);
    vk_macros_free(&review.macros);
    vk_buf_free(&review.computed);
    return status;
}
