/* A program that runs for weeks: kernels and contexts come and go, and nothing piles up. */
#include "handle.h"
#include "heap.h"
#include "launch/site.h"
#include "standin/standin.h"

static const char source[] = "__constant__ int table[64];\n"
                             "template <int N> __global__ void k(int *out) { *out = table[N]; }\n";

static int launch(valkern_kernel *kernel)
{
    valkern_config config = {sizeof config, (int[]){1, 0}, {1}, {1}};
    int *out = NULL;
    return VALKERN_LAUNCH_WITH(kernel, &config, NULL, out);
}

/* Those that are launched differ only in a size that they do not use, so one compile serves. */
static void one_kernel(int number)
{
    char word[32];
    bool launched = number % 50 == 0;
    snprintf(word, sizeof word, launched ? "unused%d" : "-DNUMBER=%d", number);
    valkern_kernel *kernel = create((valkern_spec){.name = "k<{n}>",
                                                   .text = source,
                                                   .options = launched ? NULL : LIST(word),
                                                   .sizes = LIST("n", launched ? word : "m")});
    MUST((launched && launch(kernel)) || valkern_kernel_release(kernel));
}

static void kernels(void)
{
    for (int i = 0; i < 1000; i++)
        one_kernel(i);
    long before = heap_bytes();
    for (int i = 1000; i < 101000; i++)
        one_kernel(i);
    OK(heap_bytes() - before < 32 << 10 && standin.loads == standin.unloads &&
           counters().loads == 2020,
       "100,000 different kernels leave no memory and no module");
}

static int count_sites(const valkern_kernel *kernel)
{
    int count = 0;
    for (const struct vk_site *site = kernel->sites; site; site = site->next)
        count++;
    return count;
}

static void contexts(bool reset)
{
    vk_cu_context lasting = standin_context(0), context;
    valkern_kernel *kernel =
        create((valkern_spec){.name = "k<{n}>", .text = source, .sizes = LIST("n")});
    long before = 0;
    MUST(cuCtxSetCurrent(lasting) ||
         valkern_kernel_set_global(kernel, "table", (int[64]){7}, 256, NULL) || launch(kernel));
    for (int i = 0; i < 1050; i++) {
        before = i == 50 ? heap_bytes() : before;
        MUST(reset ? cuDevicePrimaryCtxRetain(&context, 0) : !(context = standin_context(0)));
        MUST(cuCtxSetCurrent(context) ||
             valkern_kernel_set_global(kernel, "table", (int[64]){i}, 256, NULL) ||
             launch(kernel) || standin_last()->watched != i);
        if (reset)
            standin_reset(0);
        else
            standin_destroy(context);
    }
    OK(heap_bytes() - before < 16 << 10, "1,000 contexts that are %s leave no memory",
       reset ? "reset" : "destroyed");
    OK(count_sites(kernel) <= 20, "and a launch has no more to search");
    int loads = standin.loads;
    OK(!cuCtxSetCurrent(lasting) && !launch(kernel) && standin.loads == loads &&
           standin_last()->watched == 7,
       "while a context that lasts keeps its code and variables");
    MUST(valkern_kernel_release(kernel));
}

int main(void)
{
    tap_begin();
    MUST(vk_device_open((char[128]){0}));
    standin.watched = "table";
    reopen(NULL);
    kernels();
    contexts(true);
    contexts(false);
    valkern_close(cache);
    return tap_end();
}
