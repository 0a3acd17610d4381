// What cholesky and lu_solve share: a block's linear systems in shared memory, and the team of
// threads within one warp that takes each. A system's rows are dealt out to its team in turn.
#pragma once
#include "bulk.cuh"

// The statements of a kernel that has n, nrhs, team, threads and batch. Padding keeps the teams
// of a warp on different banks, but rules out a bulk copy. A thread's rows must fit its registers,
// and the generic build's stack.
#define SYSTEMS_LAYOUT(padded)                                                    \
    VAL_LET(rows, val::ceil_div(n, team));                                        \
    VAL_LET(group, threads / team);                                               \
    VAL_LET(span_a, n *n + ((padded) && n % 4 == 0 ? val::max(team, LANES) : 0)); \
    VAL_REQUIRE(team <= 32 && rows * n * VAL_SIZEOF(T) <= 832);                   \
    VAL_BLOCK(threads);                                                           \
    VAL_GRID(val::ceil_div(batch, group));                                        \
    VAL_SHARED(T, tile_a, group *span_a + LINE);                                  \
    VAL_SHARED(T, tile_b, group *n *nrhs + LINE)

// A block's share of a batch of matrices. `Element` is T or const T.
template <class Element> struct staged {
    T *shared;
    Element *global;
    long long stride;
    stage::layout shape;

    __device__ staged(T *tile, stage::layout shape, Element *batch, long long stride, int group)
        : global(batch + (long long)blockIdx.x * group * stride), stride(stride), shape(shape)
    {
        shared = tile + stage::skew(global, group * shape.span);
    }

    __device__ void prefetch(auto mover, int group, long long left) const
    {
        mover.prefetch(global, group * shape.size(), stride == shape.size() ? left * stride : 0);
    }
};

// Teams past the end of the batch work on stale memory, so that warps stay whole. With `Backward`,
// the deal of rows starts at a team's last thread.
template <class Element, bool Bulk = false, bool Backward = false> struct systems {
    staged<Element> all_a;
    staged<T> all_b;
    int n, team, threads;
    long long first;
    int count, matrix, lane;

    // Loads them, and waits for that.
    __device__ __forceinline__ systems(int n, int nrhs, int team, int threads, T *tile_a,
                                       int span_a, Element *a, long long stride_a, T *tile_b, T *b,
                                       long long stride_b, long long batch)
        : all_a(tile_a, {n, n, n, span_a}, a, stride_a, threads / team),
          all_b(tile_b, {n, nrhs, n, n * nrhs}, b, stride_b, threads / team), n(n), team(team),
          threads(threads), first((long long)blockIdx.x * (threads / team)),
          count(val::min(batch - first, threads / team)), matrix(threadIdx.x / team),
          lane(threadIdx.x % team)
    {
        const stage::mover<Bulk> mover = {threads};
        mover.load(all_a.shared, all_a.shape, all_a.global, stride_a, count);
        if (nrhs > 0)
            mover.load(all_b.shared, all_b.shape, all_b.global, stride_b, count);
        all_a.prefetch(mover, threads / team, batch - first);
        all_b.prefetch(mover, threads / team, batch - first);
        mover.wait();
    }

    // A column of the team's A or B.
    __device__ T *a(int column) const
    {
        return all_a.shared + matrix * all_a.shape.span + column * n;
    }
    __device__ T *b(int column) const
    {
        return all_b.shared + matrix * all_b.shape.span + column * n;
    }

    // This thread's row number r, whether the matrix has it, and its element of a column.
    __device__ int row(int r) const
    {
        return Backward ? r * team + team - 1 - lane : r * team + lane;
    }
    __device__ bool exists(int r) const
    {
        return (r + 1) * team <= n || row(r) < n;
    }
    __device__ T element(const T *column, int r) const
    {
        return exists(r) ? column[row(r)] : 0;
    }

    // The value that the owner of a row passes.
    __device__ T from_owner(T value, int row) const
    {
        return team == 1 ? value : __shfl_sync(WHOLE_WARP, value, Backward ? ~row : row, team);
    }

    // Solves U X = x for a column of B. `x` and `inverse` have this thread's rows of the right-hand
    // side and of the diagonal's reciprocals, and upper(i, j) is an element of U.
    __device__ __forceinline__ void solve_upper(T *x, const T *inverse, int column,
                                                auto upper) const
    {
        VAL_UNROLL
        for (int j = n - 1; j >= 0; j--) {
            const T known = from_owner(x[j / team] * inverse[j / team], j);
            VAL_UNROLL
            for (int r = 0; r <= j / team; r++)
                if (r < j / team || row(r) < j)
                    x[r] -= upper(row(r), j) * known;
        }
        VAL_UNROLL
        for (int r = 0; r * team < n; r++)
            if (exists(r))
                b(column)[row(r)] = x[r] * inverse[r];
    }

    __device__ void report(int *status, int value) const
    {
        if (lane == 0 && matrix < count)
            status[first + matrix] = value;
    }

    // The block must have passed a barrier since it wrote them.
    __device__ __forceinline__ void store(const staged<T> &all) const
    {
        if (all.shape.columns > 0)
            stage::store(all.shared, all.shape, all.global, all.stride, count, threads);
    }

    // Each thread stores its own rows of B. That needs no barrier, but only a large team's writes
    // are long enough.
    __device__ __forceinline__ void store_own_rows() const
    {
        if (matrix >= count)
            return;
#pragma unroll 1
        for (int column = 0; column < all_b.shape.columns; column++) {
            VAL_UNROLL
            for (int r = 0; r * team < n; r++)
                if (exists(r))
                    all_b.global[matrix * all_b.stride + column * n + row(r)] = b(column)[row(r)];
        }
    }
};
