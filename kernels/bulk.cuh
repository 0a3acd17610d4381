// Staging by the bulk copies of sm_90 and later, which one thread starts. They leave the others'
// instructions to a kernel that is short of those. What they cannot move goes as in stage.cuh.
#pragma once
#include "stage.cuh"

#define HAVE_BULK (VAL_FIXED && PATHS_OF >= 900)

namespace stage
{

// All threads of a block make one, and call it alike: loads, then one wait(), then stores.
template <bool Bulk> struct mover {
    int threads;

    __device__ __forceinline__ void load(T *shared, layout shape, const T *global, long long stride,
                                         int count) const
    {
        stage::load(shared, shape, global, stride, count, threads);
    }
    static __device__ void prefetch(const T *, long long, long long)
    {
    }
    __device__ void wait() const
    {
        stage::wait();
    }
    // The barrier between a block's writes and its stores.
    __device__ void written() const
    {
        __syncthreads();
    }
    __device__ __forceinline__ void store(T *shared, layout shape, T *global, long long stride,
                                          int count) const
    {
        stage::store(shared, shape, global, stride, count, threads);
    }
};

#if HAVE_BULK
template <> struct mover<true> {
    // A whole line, so that the kernel's arrays stay aligned to lines.
    struct alignas(128) state {
        unsigned long long barrier;
        volatile size_t address;
    };
    int threads;

    static __device__ state &shared_state()
    {
        __shared__ state one;
        return one;
    }
    static __device__ unsigned within_shared(const void *pointer)
    {
        return __cvta_generic_to_shared(pointer);
    }
    static __device__ unsigned barrier()
    {
        return within_shared(&shared_state().barrier);
    }
    // The compiler of CUDA 13.0 can drop the upper half of a sum that only a bulk copy uses as its
    // address. It cannot do that to a value that it has to read from memory.
    static __device__ size_t whole(const void *global)
    {
        shared_state().address = (size_t)global;
        return shared_state().address;
    }

    __device__ mover(int threads) : threads(threads)
    {
        if (threadIdx.x == 0)
            asm volatile(
                "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(barrier())
                : "memory");
    }

    __device__ __forceinline__ void load(T *shared, layout shape, const T *global, long long stride,
                                         int count) const
    {
        stage::load(shared, shape, global, stride, count, threads,
                    [](T *to, const T *from, unsigned bytes) {
                        if (threadIdx.x == 0 && bytes)
                            asm volatile(
                                "mbarrier.expect_tx.shared.b64 [%3], %2;"
                                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                                " [%0], [%1], %2, [%3];" ::"r"(within_shared(to)),
                                "l"(whole(from)), "r"(bytes), "r"(barrier())
                                : "memory");
                        return true;
                    });
    }

    // Has the L2 cache fetch what a block some microseconds later will load. `mine` starts this
    // block's `count` elements, and the array has at least `left` from there on.
    static __device__ void prefetch(const T *mine, long long count, long long left)
    {
        constexpr long long ahead = (3 << 20) / sizeof(T);
        if (threadIdx.x == 0 && ahead + count + LANES <= left)
            asm volatile(
                "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(whole(mine + ahead) / 16 * 16),
                "r"((unsigned)val::round_up(count * VAL_SIZEOF(T), 16)));
    }

    __device__ void wait() const
    {
        if (threadIdx.x == 0)
            asm volatile("{ .reg .pred done; mbarrier.arrive.shared.b64 _, [%0];"
                         "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;"
                         "@!done bra again; }" ::"r"(barrier())
                         : "memory");
        stage::wait();
    }

    __device__ void written() const
    {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads();
    }

    __device__ __forceinline__ void store(T *shared, layout shape, T *global, long long stride,
                                          int count) const
    {
        stage::store(shared, shape, global, stride, count, threads,
                     [](const T *from, T *to, unsigned bytes) {
                         if (threadIdx.x == 0 && bytes)
                             asm volatile(
                                 "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                                 "cp.async.bulk.commit_group;"
                                 "cp.async.bulk.wait_group.read 0;" ::"l"(whole(to)),
                                 "r"(within_shared(from)), "r"(bytes)
                                 : "memory");
                         return true;
                     });
    }
};
#endif

} // namespace stage
