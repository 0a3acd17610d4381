/* Launching and resolving. A hit takes no lock, allocation, system call or string work; all else is
 * in miss() and beyond. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch/choose.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static const valkern_config no_config = VALKERN_CONFIG_INIT;

/* A launch as the caller gave it. */
struct request {
    valkern_kernel *kernel;
    const valkern_config *config;
    vk_cu_stream stream;
    void **args;
    size_t count;
    const size_t *arg_sizes; /* NULL if unchecked */
    valkern_call **call;     /* if set, resolve instead of launching */
};

struct geometry {
    unsigned grid[3], block[3];
};

ALWAYS_INLINE struct vk_stripe *stripe_of(valkern_kernel *kernel)
{
    static atomic_uint threads;
    static _Thread_local unsigned thread;
    if (!thread)
        thread = ++threads;
    return &kernel->stripes[thread % VK_STRIPES];
}

/* Returns false if the sizes cannot be read, which check_request() then explains. */
ALWAYS_INLINE bool read_sizes(const struct vk_site *site, const struct request *request, int *sizes)
{
    if (!site->shape) {
        for (int i = 0; request->config->sizes && i < site->size_count; i++)
            sizes[i] = request->config->sizes[site->size_from[i]];
        return request->config->sizes || !site->kernel->size_count;
    }
    if (!request->args ||
        (request->arg_sizes && request->count != (size_t)site->shape->param_count))
        return !site->shape->param_count && !request->count;
    for (int i = 0; i < site->size_count; i++) {
        const void *arg = request->args[site->size_from[i]];
        if (!arg || (request->arg_sizes && request->arg_sizes[site->size_from[i]] != sizeof(int)))
            return false;
        memcpy(&sizes[i], arg, sizeof(int));
    }
    return true;
}

ALWAYS_INLINE bool args_match(const struct request *request, const unsigned *params, int count)
{
    if (!request->arg_sizes)
        return true;
    if (request->count != (size_t)count)
        return false;
    size_t differ = 0;
    for (size_t i = 0; i < request->count; i++)
        differ |= request->arg_sizes[i] ^ params[i];
    return !differ;
}

ALWAYS_INLINE void take_extents(unsigned *out, const unsigned *given)
{
    out[0] = given[0];
    out[1] = given[1] + !given[1];
    out[2] = given[2] + !given[2];
}

/* Returns what is wrong with VAL_GRID's value, or NULL. */
ALWAYS_INLINE const char *make_geometry(const struct request *request,
                                        const struct vk_expr *const *grid, int count,
                                        const int *values, const unsigned *block,
                                        struct geometry *geometry)
{
    const valkern_config *config = request->config;
    take_extents(geometry->block, vk_has_extents(config->block) ? config->block : block);
    take_extents(geometry->grid, config->grid);
    for (int i = 0; i < count && !vk_has_extents(config->grid); i++) {
        int64_t blocks;
        const char *problem = vk_expr_eval(grid[i], values, request->args, &blocks);
        if (problem)
            return problem;
        if ((uint64_t)blocks > (i ? 65535 : 2147483647))
            return blocks < 0
                       ? "it is below zero"
                       : "it is too large: a GPU allows 2,147,483,647 x 65,535 x 65,535 blocks";
        geometry->grid[i] = (unsigned)blocks;
    }
    return NULL;
}

/* False if the launch needs a closer look. */
ALWAYS_INLINE bool variant_geometry(const struct request *request, const struct vk_code *code,
                                    struct geometry *geometry)
{
    const struct vk_quotient *quick = &code->quick_grid;
    if (!quick->divisor || vk_has_extents(request->config->grid))
        return !make_geometry(request, code->grid, code->grid_count, NULL, code->resources.block,
                              geometry);
    uint64_t value = (uint64_t)vk_param_value(request->args[quick->param], quick->width);
    uint64_t blocks = (value + quick->add) / quick->divisor;
    make_geometry(request, NULL, 0, NULL, code->resources.block, geometry);
    geometry->grid[0] = (unsigned)blocks;
    return !(value >> 62 | blocks >> 31);
}

ALWAYS_INLINE bool is_empty(const struct geometry *geometry)
{
    return !geometry->grid[0] || !geometry->grid[1] || !geometry->grid[2];
}

ALWAYS_INLINE bool needs_opt_in(const struct vk_code *code, uint64_t dynamic)
{
    return dynamic + code->resources.static_bytes > VK_STATIC_SHARED_LIMIT &&
           !atomic_load_explicit(&code->large, memory_order_acquire);
}

ALWAYS_INLINE vk_cu_result fire(const struct vk_code *code, const struct geometry *g,
                                uint64_t dynamic, vk_cu_stream stream, void **args)
{
    return vk_cuda.cuLaunchKernel(code->function, g->grid[0], g->grid[1], g->grid[2], g->block[0],
                                  g->block[1], g->block[2], (unsigned)dynamic, stream, args, NULL);
}

__attribute__((cold)) static int launch_failed(const struct vk_site *site, const int *sizes,
                                               vk_cu_result result)
{
    char doing[sizeof(struct vk_label) + 16];
    snprintf(doing, sizeof doing, "launching %s", vk_site_label(site, sizes).text);
    return vk_driver_check(result, doing);
}

static int wrong_args(const struct vk_site *site, const struct request *request,
                      const unsigned *params, int count)
{
    const char *kernel = site->kernel->definition.name;
    const char *missing =
        site->shape && request->count < (size_t)count ? site->shape->params[request->count] : NULL;
    if (request->count != (size_t)count)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "%s has %d parameters, but %zu arguments were given%s%s", kernel, count,
                       request->count, missing ? "; the first one missing is " : "",
                       missing ? missing : "");
    int i = 0;
    while (request->arg_sizes[i] == params[i])
        i++;
    const char *name = site->shape ? site->shape->params[i] : NULL;
    return vk_fail(VALKERN_ERROR_ARGUMENT,
                   "parameter %d of %s%s%s%s has %u bytes, but its argument has %zu", i + 1, kernel,
                   name ? " (" : "", name ? name : "", name ? ")" : "", params[i],
                   request->arg_sizes[i]);
}

/* All that can be refused before any build is at hand. */
static int check_request(const struct vk_site *site, const struct request *request, int *sizes)
{
    const valkern_config *config = request->config;
    const struct vk_shape *shape = site->shape;
    const char *kernel = site->kernel->definition.name;
    unsigned block[3];
    if (shape && !args_match(request, site->target->params, shape->param_count))
        return wrong_args(site, request, site->target->params, shape->param_count);
    for (int i = 0; shape && i < shape->param_count; i++)
        if (!request->args || !request->args[i])
            return vk_fail(VALKERN_ERROR_ARGUMENT,
                           "%s: args[%d] is NULL; each must point at its argument", kernel, i);
    if (!read_sizes(site, request, sizes))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "%s needs its sizes: pass them in valkern_config.sizes", kernel);
    if (config->shared_bytes > UINT32_MAX)
        return vk_too_much_shared(site, sizes, config->shared_bytes);
    take_extents(block, config->block);
    if (vk_has_extents(config->block) && !block[0])
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%s: a block has at least one thread", kernel);
    return vk_block_check(block, VALKERN_ERROR_ARGUMENT);
}

static int plan_geometry(const struct vk_want *want, const struct request *request,
                         struct geometry *geometry)
{
    const struct vk_site *site = want->site;
    const struct vk_statement *grid = site->shape ? site->shape->grid : NULL;
    const char *problem = make_geometry(request, grid ? grid->exprs : NULL, grid ? grid->count : 0,
                                        want->plan.values, want->plan.block, geometry);
    if (problem) {
        vk_statement_fail(grid, vk_fail(0, "%s", problem));
        return vk_fail(VALKERN_ERROR_SIZES, "%s: %s", vk_site_label(site, want->plan.values).text,
                       valkern_error());
    }
    if (!request->call && (!geometry->block[0] || (!grid && request->config == &no_config)))
        return vk_fail(
            VALKERN_ERROR_ARGUMENT, "%s has no %s: give the shape with valkern_launch_with()",
            site->kernel->definition.name, geometry->block[0] ? "VAL_GRID" : "VAL_BLOCK");
    return VALKERN_OK;
}

/* How many of a build's parameters the library supplies. */
static int added_params(const struct vk_site *site, const struct vk_choice *choice)
{
    return !choice->generic                     ? 0
           : site->shape                        ? 1
           : site->kernel->fallback_takes_sizes ? site->kernel->size_count
                                                : 0;
}

/* What those parameters point at. */
union added {
    struct vk_layout layout;
    int sizes[VALKERN_MAX_SIZES];
};

static void complete_args(const struct vk_want *want, const struct request *request,
                          const struct vk_choice *choice, union added *added, void **args)
{
    int extra = added_params(want->site, choice), own = choice->code->param_count - extra;
    for (int i = 0; i < own; i++)
        args[i] = request->args[i];
    if (extra && want->site->shape)
        added->layout = want->plan.layout;
    for (int i = 0; i < extra; i++) {
        if (!want->site->shape)
            added->sizes[i] = request->config->sizes[i];
        args[own + i] = &added->sizes[i];
    }
}

static int make_call(const struct vk_want *want, const struct request *request,
                     const struct vk_choice *choice, const struct geometry *geometry)
{
    static const char *const origins[] = {[VALKERN_FROM_PACK] = "the variant is in a pack",
                                          [VALKERN_FROM_CACHE] = "the variant is in the cache",
                                          [VALKERN_FROM_COMPILER] =
                                              "the variant has been compiled"};
    const struct vk_code *code = choice->code;
    struct {
        valkern_call call;
        union added added;
        void *args[];
    } *whole = calloc(1, sizeof *whole + (size_t)code->param_count * sizeof(void *));
    if (!whole)
        return vk_no_memory();
    complete_args(want, request, choice, &whole->added, whole->args);
    whole->call = (valkern_call){
        .context = want->site->context->handle,
        .module = code->module,
        .function = code->function,
        .dynamic_shared_bytes = (unsigned)choice->dynamic_bytes,
        .args = whole->args,
        .arg_count = (size_t)code->param_count,
        .is_variant = !choice->generic,
        .origin = code->origin,
        .reason = choice->generic ? choice->reason : origins[code->origin],
        .registers = (int)code->resources.registers,
        .max_threads = code->max_threads,
        .shared_bytes = (unsigned)choice->dynamic_bytes + code->resources.static_bytes,
        .local_bytes =
            code->resources.local_bytes + (choice->generic ? (unsigned)want->plan.local_bytes : 0)};
    for (int i = 0; i < 3; i++) {
        whole->call.grid[i] = is_empty(geometry) ? 0 : geometry->grid[i];
        whole->call.block[i] = geometry->block[0] ? geometry->block[i] : 0;
    }
    *request->call = &whole->call;
    return VALKERN_OK;
}

static int serve(struct vk_want *want, const struct request *request,
                 const struct vk_choice *choice, struct geometry *geometry)
{
    const struct vk_site *site = want->site;
    struct vk_code *code = choice->code;
    int own = code->param_count - added_params(site, choice), status;
    if (!args_match(request, code->params, own))
        return wrong_args(site, request, code->params, own);
    if (own && !request->args)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%s has parameters, but args is NULL",
                       site->kernel->definition.name);
    if (needs_opt_in(code, choice->dynamic_bytes) && (status = vk_code_allow_large(code)))
        return status;
    if (request->call)
        return make_call(want, request, choice, geometry);

    void *completed[VK_MAX_PARAMS + 1], **args = request->args;
    union added added;
    if (own < code->param_count)
        complete_args(want, request, choice, &added, args = completed);
    vk_cu_result result = fire(code, geometry, choice->dynamic_bytes, request->stream, args);
    if (result)
        return launch_failed(site, want->plan.values, result);
    struct vk_stripe *stripe = stripe_of(site->kernel);
    atomic_fetch_add_explicit(choice->generic ? &stripe->generic : &stripe->variant, 1,
                              memory_order_relaxed);
    return VALKERN_OK;
}

static int miss_at(struct vk_site *site, const struct request *request)
{
    int sizes[VALKERN_MAX_SIZES];
    struct vk_want *want;
    struct geometry geometry;
    struct vk_choice choice = {0};
    int status = check_request(site, request, sizes);
    if (status || (status = vk_want_acquire(site, sizes, &want)))
        return status;
    if (!(status = plan_geometry(want, request, &geometry)) &&
        (request->call || !is_empty(&geometry)) &&
        !(status = vk_choose(want, &(struct vk_demand){request->config, request->stream, false},
                             &choice))) {
        /* A variant may be for an older architecture, whose shape can differ. */
        const char *problem =
            choice.generic || !site->shape
                ? NULL
                : make_geometry(request, choice.code->grid, choice.code->grid_count, NULL,
                                choice.code->resources.block, &geometry);
        status = problem ? vk_fail(VALKERN_ERROR_SIZES, "%s: VAL_GRID: %s",
                                   vk_site_label(site, sizes).text, problem)
                         : serve(want, request, &choice, &geometry);
    }
    vk_want_release(want, !status && choice.code && !choice.generic);
    return status;
}

__attribute__((noinline)) static int miss(const struct request *request)
{
    struct vk_site *site = NULL;
    unsigned long long id;
    bool pushed = false;
    if (!request->kernel)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the kernel is NULL");
    if (request->config->struct_size != sizeof(valkern_config))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the config's struct_size is wrong: initialize it with VALKERN_CONFIG_INIT");
    if (request->kernel->sites && !vk_cuda.cuCtxGetId(NULL, &id))
        site = vk_site_find(request->kernel, id);
    int status =
        site ? VALKERN_OK : vk_site_enter(request->kernel, request->stream, &site, &pushed);
    if (!status)
        status = miss_at(site, request);
    vk_context_leave(pushed);
    return status;
}

/* Whatever is unusual about a launch, wrong or not, is left to miss(). */
ALWAYS_INLINE int launch(struct request request)
{
    const valkern_config *config = request.config;
    const struct vk_site *site;
    const struct vk_code *code;
    struct geometry geometry;
    unsigned long long id;
    int sizes[VALKERN_MAX_SIZES];
    if (request.kernel && atomic_load_explicit(&request.kernel->sites, memory_order_acquire) &&
        config->struct_size == sizeof *config && !vk_cuda.cuCtxGetId(NULL, &id) &&
        (site = vk_site_find(request.kernel, id)) && read_sizes(site, &request, sizes) &&
        (code = vk_table_find(atomic_load_explicit(&site->table, memory_order_acquire), sizes,
                              site->size_count)) &&
        args_match(&request, code->params, code->param_count) &&
        variant_geometry(&request, code, &geometry)) {
        uint64_t dynamic = vk_dynamic_bytes(config->shared_bytes, code->resources.pool_bytes,
                                            code->resources.pool_align);
        if (!is_empty(&geometry) && geometry.block[0] &&
            vk_block_threads(config) <= (uint64_t)code->max_threads &&
            (dynamic | config->shared_bytes) <= UINT32_MAX && dynamic <= code->dynamic_limit &&
            !needs_opt_in(code, dynamic)) {
            vk_cu_result result = fire(code, &geometry, dynamic, request.stream, request.args);
            if (result)
                return launch_failed(site, code->sizes, result);
            atomic_fetch_add_explicit(&stripe_of(request.kernel)->variant, 1, memory_order_relaxed);
            return VALKERN_OK;
        }
    }
    struct request copy = request; /* so that the hit keeps its own in registers */
    return miss(&copy);
}

int valkern_launch(valkern_kernel *kernel, struct CUstream_st *stream, void **args)
{
    return launch(
        (struct request){.kernel = kernel, .config = &no_config, .stream = stream, .args = args});
}

int valkern_launch_with(valkern_kernel *kernel, const valkern_config *config,
                        struct CUstream_st *stream, void **args)
{
    return config ? launch((struct request){
                        .kernel = kernel, .config = config, .stream = stream, .args = args})
                  : valkern_launch(kernel, stream, args);
}

int valkern_launch_checked(valkern_kernel *kernel, const valkern_config *config,
                           struct CUstream_st *stream, void **args, size_t count,
                           const size_t *arg_sizes)
{
    static const size_t none[1];
    if (count && !arg_sizes)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "arg_sizes is NULL");
    struct request request = {kernel, config, stream, args, count, count ? arg_sizes : none, NULL};
    if (config)
        return launch(request);
    request.config = &no_config;
    return launch(request);
}

int valkern_resolve(valkern_kernel *kernel, const valkern_config *config,
                    struct CUstream_st *stream, void **args, valkern_call **call)
{
    if (!call)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "there is no place for the call");
    *call = NULL;
    return miss(&(struct request){.kernel = kernel,
                                  .config = config ? config : &no_config,
                                  .stream = stream,
                                  .args = args,
                                  .call = call});
}

void valkern_call_free(valkern_call *call)
{
    free(call);
}
