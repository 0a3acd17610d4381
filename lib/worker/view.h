/* The files as NVRTC sees them. It does its own search, with the user's own #include lines, in
 * folders that exist only here; so every file that it reads or looks for passes through the view,
 * which asks the source's finder and notes the answer.
 *
 * The include path is: each of the user's folders, valkern's stand-ins, the toolkit's. Before each
 * of the user's and before the stand-ins lies a gate, an empty folder that shows where a search
 * starts. */
#ifndef VK_WORKER_VIEW_H
#define VK_WORKER_VIEW_H

#include "compile/toolchain.h"
#include "source/reads.h"
#include "worker/hiding.h"
#include "worker/intercept.h"
#include "worker/pages.h"

enum { VK_MOST_STAND_INS = 512 };
/* Its place in a view's `withheld`, or -1 if it has none. */
int vk_stand_in_number(const char *name);

/* In the compiler's log, this comes before the name of a header that it did not find. */
#define VK_MISSED_HEADER "cannot open source file \""
#define VK_VIEW_PRECOMPILED "/valkern/precompiled"
enum vk_precompiled { VK_NO_HEADER, VK_MAKE_HEADER, VK_USE_HEADER };

/* For one run of the compiler. The caller sets the first group, and zeroes the rest. */
struct vk_view {
    struct vk_interceptor interceptor;
    struct vk_finder *finder;
    const struct vk_toolchain *toolchain;
    struct vk_hiding *hiding;
    void (*respell)(const char *text,
                    struct vk_buf *out); /* optional: for each of the user's files */
    struct vk_trace *trace;
    bool in_memory;       /* a header in memory may be found by VK_IN_MEMORY */
    const bool *withheld; /* by their places in vk_embedded_headers, the stand-ins that the user's
                             files do not find */
    enum vk_precompiled use;
    int header; /* the descriptor of VK_VIEW_PRECOMPILED */

    bool wants_in_memory; /* with in_memory, one more header would have been found */
    bool withholds;       /* a stand-in has been sought and withheld */
    bool has_main, has_header;
    int status;
    struct vk_buf error;
    struct vk_buf strays; /* headers in the toolkit's folder that are not its own: name, folder */

    struct vk_pages pages;
    bool inside;                      /* of a toolkit header or a stand-in */
    struct vk_lookup *search, *found; /* the search under way, and where it will end */
    int gate;                         /* the last that it passed */
    char last[PATH_MAX];              /* the last path that was not there */
};

/* Add a line that includes the source's main file, or that of a --pre-include option. */
void vk_view_include_main(struct vk_buf *out);
void vk_view_include_early(struct vk_buf *out, const struct vk_finder *finder, int number,
                           const char *name);

/* Adds pointers to the -I options, and to the names and texts of the headers in memory. They last
 * until the view is freed. */
void vk_view_prepare(struct vk_view *view, struct vk_buf *options, struct vk_buf *names,
                     struct vk_buf *texts);

/* The compiler runs between these. The second fails if the view could not answer. */
void vk_view_begin(struct vk_view *view);
int vk_view_end(struct vk_view *view, bool compiled);

/* Adds the compiler's log with real paths, and with the reason where a header was kept from it. */
void vk_view_explain(const struct vk_view *view, const char *log, struct vk_buf *out);
void vk_view_free(struct vk_view *view);

#endif
