/* Writing a pack by a sorted merge, which keeps only one entry of each input in memory. */
#include "store/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/os.h"
#include "store/folder.h"
#include "store/writer.h"

/* LMDB never looks past its last page. */
struct trailer {
    char magic[8];
    uint64_t length;
    XXH128_canonical_t hash;
};
static const char magic[8] = "valpack\n";

/* Hashes the start of a file, and copies it to `copy` unless that is -1. Returns an errno value. */
static int make_trailer(int fd, uint64_t length, int copy, struct trailer *trailer)
{
    enum { STEP = 1 << 20 };
    XXH3_state_t *state = XXH3_createState();
    char *chunk = malloc(STEP);
    int error = state && chunk && XXH3_128bits_reset(state) == XXH_OK ? 0 : ENOMEM;
    for (uint64_t done = 0, size; !error && done < length; done += size) {
        size = length - done < STEP ? length - done : STEP;
        if (!(error = vk_read_at(fd, chunk, size, done)))
            XXH3_128bits_update(state, chunk, size);
        if (!error && copy >= 0)
            error = vk_write_all(copy, (struct vk_span){chunk, size});
    }
    memcpy(trailer->magic, magic, sizeof magic);
    trailer->length = length;
    if (!error)
        XXH128_canonicalFromHash(&trailer->hash, XXH3_128bits_digest(state));
    XXH3_freeState(state);
    free(chunk);
    return error;
}

int vk_pack_check_seal(const struct vk_db *db)
{
    struct trailer stored, computed;
    uint64_t length = (uint64_t)db->seen.st_size - sizeof stored;
    int error = (size_t)db->seen.st_size < sizeof stored
                    ? ENODATA
                    : vk_read_at(db->tree.fd, &stored, sizeof stored, length);
    if (error == ENODATA ||
        (!error && (memcmp(stored.magic, magic, sizeof magic) != 0 || stored.length != length)))
        return vk_fail(
            VK_DAMAGED,
            "%s is damaged: its trailer is missing, so it was cut short or added to, or is no pack",
            db->tree.path);
    if (!error && !(error = make_trailer(db->tree.fd, length, -1, &computed)) &&
        memcmp(&stored, &computed, sizeof stored) != 0)
        return vk_fail(VK_DAMAGED, "%s is damaged: the checksum of the whole file is wrong",
                       db->tree.path);
    return error ? vk_fail(VALKERN_ERROR_FILE, "cannot read %s: %s", db->tree.path,
                           vk_strerror(error))
                 : VALKERN_OK;
}

/* The inputs that have entries left, as a heap with the lowest key on top. */
struct merge {
    struct vk_pack_plan *plan;
    struct vk_db **heap;
    size_t count;
};

static void sift_down(struct merge *merge, size_t at)
{
    struct vk_db **heap = merge->heap;
    for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
        child += child + 1 < merge->count &&
                 memcmp(&heap[child + 1]->key, &heap[child]->key, sizeof(struct vk_key)) < 0;
        if (memcmp(&heap[at]->key, &heap[child]->key, sizeof(struct vk_key)) <= 0)
            break;
        struct vk_db *upper = heap[at];
        heap[at] = heap[child];
        heap[child] = upper;
    }
}

static int advance(struct merge *merge)
{
    int status = vk_db_next(merge->heap[0]);
    if (status == VK_ABSENT)
        merge->heap[0] = merge->heap[--merge->count];
    sift_down(merge, 0);
    return status == VK_ABSENT ? VALKERN_OK : status;
}

/* A total order, so that the choice does not depend on the order of the inputs. Of two kernel
 * entries, the longer is the one with the sources. */
static bool better(const struct vk_entry *a, const struct vk_entry *b, unsigned toolchain)
{
    if ((a->toolchain == toolchain) != (b->toolchain == toolchain))
        return a->toolchain == toolchain;
    if (a->nvrtc_version != b->nvrtc_version)
        return a->nvrtc_version > b->nvrtc_version;
    if (a->toolchain != b->toolchain)
        return a->toolchain > b->toolchain;
    return a->bytes.size != b->bytes.size ? a->bytes.size > b->bytes.size
                                          : a->checksum > b->checksum;
}

/* Takes every copy of the lowest build off the inputs. `best` stays empty if it is not wanted. */
static int take_best(struct merge *merge, struct vk_entry *best, struct vk_entry *other)
{
    const struct vk_pack_plan *plan = merge->plan;
    struct vk_key key = merge->heap[0]->key;
    bool wanted =
        key.kind != VK_FORMAT_ENTRY && (!plan->wanted || plan->wanted(plan->context, &key));
    int status = VALKERN_OK;
    vk_buf_truncate(&best->bytes, 0);
    while (!status && merge->count && !memcmp(&merge->heap[0]->key, &key, VK_KEY_BUILD)) {
        if (wanted && !(status = vk_db_read(merge->heap[0], other))) {
            vk_entry_set_stamp(other, 0);
            if (!best->bytes.size || better(other, best, plan->toolchain)) {
                struct vk_entry worse = *best;
                *best = *other;
                *other = worse;
            }
        }
        status = status ? status : advance(merge);
    }
    return status;
}

static int strip_source(struct vk_entry *entry)
{
    struct vk_definition definition;
    int status = vk_entry_definition(entry, &definition);
    if (!status)
        status = vk_entry_of_kernel(entry, &definition, false);
    vk_definition_free(&definition);
    return status;
}

static int merge_into(struct vk_pack_plan *plan, struct vk_writer *writer)
{
    struct merge merge = {plan, calloc(plan->input_count + 1, sizeof(struct vk_db *)), 0};
    struct vk_entry best = {0}, other = {0};
    int status = merge.heap ? VALKERN_OK : vk_no_memory();
    /* Every input starts with the same key, the format's, so this is a heap already. */
    for (; !status && merge.count < plan->input_count; merge.count++)
        status = vk_db_first(merge.heap[merge.count] = &plan->inputs[merge.count], NULL, 0);
    while (!status && merge.count) {
        status = plan->stop && *plan->stop
                     ? vk_fail(VALKERN_ERROR_FILE, "interrupted; %s is as it was", plan->path)
                     : take_best(&merge, &best, &other);
        if (status || !best.bytes.size)
            continue;
        if (best.kind == VK_KERNEL_ENTRY && plan->no_source)
            status = strip_source(&best);
        plan->counts[best.kind]++;
        plan->cubin_bytes += best.cubin.size ? vk_plain_size(best.cubin) : 0;
        status = status ? status : vk_writer_put(writer, &best);
    }
    vk_entry_free(&best);
    vk_entry_free(&other);
    free(merge.heap);
    return status;
}

/* Seals the draft and renames it into place, by way of a copy if it lies on another disk. */
static int publish(struct vk_pack_plan *plan, int work, int target, const char *draft)
{
    struct trailer trailer;
    struct stat info = {0};
    int in = vk_open(work, draft, O_RDWR | O_APPEND, 0), copy = -1;
    int error = in < 0 || fstat(in, &info) != 0 ? errno : 0;
    if (!error && work != target &&
        (copy = vk_open(target, draft, O_WRONLY | O_CREAT | O_EXCL, 0644)) < 0)
        error = errno;
    int out = copy >= 0 ? copy : in;
    if (!error && !(error = make_trailer(in, (uint64_t)info.st_size, copy, &trailer)))
        error = vk_write_all(out, (struct vk_span){(const char *)&trailer, sizeof trailer});
    if (!error &&
        (fsync(out) != 0 || renameat(target, draft, target, vk_base_name(plan->path)) != 0))
        error = errno;
    plan->bytes = (uint64_t)info.st_size + sizeof trailer;
    vk_close(&in);
    vk_close(&copy);
    return error
               ? vk_fail(VALKERN_ERROR_FILE, "cannot write %s: %s", plan->path, vk_strerror(error))
               : VALKERN_OK;
}

int vk_pack_write(struct vk_pack_plan *plan)
{
    char folder[PATH_MAX], draft[64];
    struct stat info;
    struct vk_writer writer = {0};
    if (stat(plan->path, &info) == 0 && !S_ISREG(info.st_mode))
        return vk_fail(VALKERN_ERROR_FILE, "cannot write %s: it is not a regular file", plan->path);
    snprintf(folder, sizeof folder, "%.*s.", vk_folder_length(plan->path), plan->path);
    snprintf(draft, sizeof draft, ".valpack-%d-%llx", (int)getpid(),
             (unsigned long long)vk_wall_time());
    int target = vk_open(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0), work = target;
    if (target < 0)
        return vk_fail(VALKERN_ERROR_FILE, "cannot write %s: %s", plan->path, vk_strerror(errno));
    int status = vk_network_file_system(folder) && vk_folder_private(folder)
                     ? vk_folder_open(folder, true, &work)
                     : VALKERN_OK;
    if (!status && !(status = vk_writer_create(&writer, work, draft, plan->path, true)))
        status = merge_into(plan, &writer);
    if (!status && plan->counts[VK_VARIANT_ENTRY] < plan->least_variants)
        status = vk_fail(VALKERN_ERROR_FILE,
                         "another process has removed variants from the cache; run this again");
    if (!(status = vk_writer_finish(&writer, status)))
        status = publish(plan, work, target, draft);
    unlinkat(target, draft, 0);
    if (work != target) {
        unlinkat(work, draft, 0);
        vk_close(&work);
    }
    vk_close(&target);
    return status;
}
