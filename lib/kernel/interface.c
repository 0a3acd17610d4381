/* The two forms of kernel, each as a table of calls. */
#include "kernel/interface.h"

#include <string.h>

#include "base/fields.h"
#include "base/text.h"
#include "expr/pattern.h"
#include "kernel/signature.h"

struct vk_form_calls {
    int (*read)(struct vk_interface *, const struct vk_outline *);
    int (*plan)(const struct vk_interface *, const struct vk_constants *, struct vk_plan *);
    void (*add_args)(const struct vk_interface *, const struct vk_plan *, const int *,
                     union vk_added *, void **);
    void (*describe)(const struct vk_interface *, const char *, valkern_parameter *, int);
};

static int read_dialect(struct vk_interface *interface, const struct vk_outline *outline)
{
    struct vk_shape *shape = &interface->shape;
    int status = vk_shape_parse(shape, interface->definition, outline->notes);
    if (status)
        return status;
    interface->names = interface->size_names = shape->names;
    interface->size_count = shape->size_count;
    interface->key.count = (unsigned char)shape->size_count;
    memcpy(interface->key.from, shape->size_params, (size_t)shape->size_count);
    interface->key.param_count = (short)shape->param_count;
    vk_field_list(outline->params, interface->params, (int)VK_COUNT(interface->params));
    interface->added_count = 1;
    interface->static_bytes = outline->static_bytes;
    return VALKERN_OK;
}

static int plan_dialect(const struct vk_interface *interface, const struct vk_constants *constants,
                        struct vk_plan *plan)
{
    return vk_plan_make(plan, &interface->shape, constants);
}

static void add_layout(const struct vk_interface *interface, const struct vk_plan *plan,
                       const int *sizes, union vk_added *added, void **args)
{
    (void)interface;
    (void)sizes;
    added->layout = plan->layout;
    args[0] = &added->layout;
}

static void describe_dialect(const struct vk_interface *interface, const char *symbol,
                             valkern_parameter *list, int count)
{
    /* Format 1 notes tell only of integers. */
    vk_symbol_parameters(symbol, list, count);
    for (int i = 0; i < count; i++) {
        valkern_parameter noted = interface->shape.parameters[i];
        noted.bytes = list[i].bytes;
        list[i].name = noted.name;
        list[i].is_size = noted.is_size;
        if (noted.kind != VALKERN_KIND_UNKNOWN)
            list[i] = noted;
    }
}

static int read_unmodified(struct vk_interface *interface, const struct vk_outline *outline)
{
    const struct vk_definition *definition = interface->definition;
    const struct vk_convention *convention = interface->convention;
    (void)outline;
    interface->names = definition->size_names;
    interface->key.count = (unsigned char)definition->size_count;
    interface->key.in_config = true;
    interface->size_names = convention ? convention->names : definition->size_names;
    interface->size_count = convention ? convention->count : definition->size_count;
    for (int i = 0; i < interface->key.count; i++)
        interface->key.from[i] = (unsigned char)vk_name_index(
            interface->size_names, interface->size_count, vk_span_of(interface->names[i]));
    interface->key.needs_sizes = interface->size_count > 0;
    interface->key.param_count = -1;
    interface->added_count = convention && convention->fallback_takes_sizes ? convention->count : 0;
    return VALKERN_OK;
}

static int plan_unmodified(const struct vk_interface *interface,
                           const struct vk_constants *constants, struct vk_plan *plan)
{
    *plan = (struct vk_plan){.pool_align = 1};
    return vk_definition_check_sizes(interface->definition, constants);
}

static void add_sizes(const struct vk_interface *interface, const struct vk_plan *plan,
                      const int *sizes, union vk_added *added, void **args)
{
    (void)plan;
    for (int i = 0; i < interface->added_count; i++) {
        added->sizes[i] = sizes[i];
        args[i] = &added->sizes[i];
    }
}

static void describe_unmodified(const struct vk_interface *interface, const char *symbol,
                                valkern_parameter *list, int count)
{
    (void)interface;
    vk_symbol_parameters(symbol, list, count);
}

int vk_interface_read(struct vk_interface *interface, const struct vk_definition *definition,
                      const struct vk_convention *convention, const struct vk_outline *outline)
{
    static const struct vk_form_calls dialect = {read_dialect, plan_dialect, add_layout,
                                                 describe_dialect},
                                      unmodified = {read_unmodified, plan_unmodified, add_sizes,
                                                    describe_unmodified};
    *interface =
        (struct vk_interface){.form = definition->form == VK_DIALECT ? &dialect : &unmodified,
                              .definition = definition,
                              .convention = convention};
    return interface->form->read(interface, outline);
}

void vk_interface_free(struct vk_interface *interface)
{
    vk_shape_free(&interface->shape);
}

struct vk_label vk_interface_label(const struct vk_interface *interface,
                                   const struct vk_constants *constants)
{
    return vk_label(interface->definition->name, interface->names, constants);
}

const char *vk_interface_param_name(const struct vk_interface *interface, int index)
{
    return index < interface->shape.param_count ? interface->shape.params[index] : NULL;
}

struct vk_constants vk_interface_key(const struct vk_interface *interface, const int *sizes)
{
    int values[VK_MAX_CONSTANTS];
    for (int i = 0; i < interface->key.count; i++)
        values[i] = sizes[interface->key.in_config ? interface->key.from[i] : i];
    return vk_constants_of_ints(values, interface->key.count);
}

int vk_too_much_shared(struct vk_label label, uint64_t need, struct vk_shared_limit limit)
{
    return vk_fail(VALKERN_ERROR_NO_BUILD, "%s needs %s bytes of shared memory; %s allows %s",
                   label.text, vk_digits(need).text, limit.whose, vk_digits(limit.bytes).text);
}

int vk_interface_plan(const struct vk_interface *interface, const struct vk_constants *constants,
                      struct vk_shared_limit limit, struct vk_plan *plan)
{
    int status = interface->form->plan(interface, constants, plan);
    uint64_t need = plan->pool_bytes + interface->static_bytes;
    if (status || !limit.bytes || need <= limit.bytes)
        return status;
    return vk_too_much_shared(vk_interface_label(interface, constants), need, limit);
}

const char *vk_interface_generic_shared(const struct vk_interface *interface, const int *sizes,
                                        uint64_t *bytes)
{
    const struct vk_expr *expr = interface->convention->shared;
    int64_t value = 0;
    const char *problem = expr && sizes ? vk_expr_eval(expr, sizes, NULL, &value) : NULL;
    *bytes = (uint64_t)value;
    return !problem && value < 0 ? "below zero" : problem;
}

void vk_interface_add_args(const struct vk_interface *interface, const struct vk_plan *plan,
                           const int *sizes, union vk_added *added, void **args)
{
    interface->form->add_args(interface, plan, sizes, added, args);
}

bool vk_interface_recoverable(const struct vk_interface *interface)
{
    return !interface->key.in_config || interface->added_count == interface->size_count;
}

void vk_interface_recover_sizes(const struct vk_interface *interface, void *const *added,
                                int *sizes)
{
    for (int i = 0; interface->key.in_config && i < interface->added_count; i++)
        memcpy(&sizes[i], added[i], sizeof *sizes);
}

void vk_interface_describe(const struct vk_interface *interface, const char *symbol,
                           valkern_parameter *list, int count)
{
    interface->form->describe(interface, symbol, list, count);
}

static int read_names(struct vk_convention *convention, const char *const *names,
                      struct vk_arena *arena)
{
    for (; *names; names++) {
        struct vk_span name = vk_span_of(*names);
        if (convention->count == VALKERN_MAX_SIZES)
            return vk_fail(VALKERN_ERROR_ARGUMENT, "a kernel may have at most %d sizes",
                           VALKERN_MAX_SIZES);
        if (!vk_is_name(name) || vk_name_index(convention->names, convention->count, name) >= 0)
            return vk_fail(VALKERN_ERROR_ARGUMENT,
                           "the size '%s' is not a name, or is listed twice", *names);
        if (!(convention->names[convention->count++] = vk_arena_copy(arena, name)))
            return vk_no_memory();
    }
    return VALKERN_OK;
}

static int read_fallback(struct vk_convention *convention, const valkern_spec *spec,
                         const struct vk_scope *scope, struct vk_arena *arena)
{
    convention->fallback_takes_sizes = spec->fallback_takes_sizes != 0;
    if (vk_is_pattern(spec->fallback))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the fallback %s serves all sizes, so its name can have none",
                       spec->fallback);
    if (!spec->fallback_shared)
        return VALKERN_OK;
    if (!(convention->shared_text = vk_arena_copy(arena, vk_span_of(spec->fallback_shared))))
        return vk_no_memory();
    int status = vk_expr_parse(arena, spec->fallback_shared, scope, &convention->shared);
    return status ? vk_fail(status, "in fallback_shared: %s", valkern_error()) : VALKERN_OK;
}

int vk_convention_read(struct vk_convention *convention, const valkern_spec *spec,
                       struct vk_definition *definition)
{
    *convention = (struct vk_convention){0};
    if (!spec->sizes)
        return VALKERN_OK;
    int status = read_names(convention, spec->sizes, &definition->arena);
    struct vk_scope scope = {.names = convention->names, .count = convention->count};
    if (!status)
        status = vk_definition_check_patterns(definition, &scope, NULL);
    if (!status && spec->fallback)
        status = read_fallback(convention, spec, &scope, &definition->arena);
    return status == VALKERN_ERROR_SOURCE ? VALKERN_ERROR_ARGUMENT : status;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

bool vk_convention_same(const struct vk_convention *a, const struct vk_convention *b)
{
    for (int i = 0; i <= a->count; i++)
        if (!same_text(a->names[i], b->names[i]))
            return false;
    return a->fallback_takes_sizes == b->fallback_takes_sizes &&
           same_text(a->shared_text, b->shared_text);
}
