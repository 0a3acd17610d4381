// Solves A X = B by LU factorization with partial pivoting, for each of `batch` column-major
// matrices. X replaces B, and A is only read. status[i] is 0, or the number, from 1, of the first
// pivot that is zero, not finite, or too small to have a reciprocal.
//
// A team of threads within one warp keeps a matrix in registers. Rows never move: each remembers
// the step at which it was the pivot, and the team reads the pivot row through shared memory.
#include "stage.cuh"

// Orders candidates for the pivot by magnitude, NaN first. The row takes the place of the last five
// bits, so that one integer maximum finds both.
__device__ inline int bid(T value, int row)
{
    const int bits = LANES == 2 ? __double2hiint(value) : __float_as_int(value);
    return (bits & 0x7fffffe0) | (31 - row);
}

__device__ inline int highest(int value, int team)
{
#if PATHS_OF >= 800
    if (team == 32)
        return __reduce_max_sync(WHOLE_WARP, value);
#endif
    VAL_UNROLL
    for (int distance = 1; distance < team; distance *= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

VAL_KERNEL(lu_solve, VAL(n), VAL(nrhs), const T *a, long long stride_a, T *b, long long stride_b,
           int *status, long long batch)
{
    VAL_REQUIRE(n >= 1 && n <= 32 && nrhs >= 1 && nrhs <= 32);
    // A small team exchanges less, until its share of the matrix takes too many registers.
    VAL_LET(team, n <= (LANES == 2 ? 5 : 6)     ? 1
                  : n <= 10                     ? 2
                  : n <= (LANES == 2 ? 12 : 20) ? 4
                  : n <= 24                     ? 8
                                                : 32);
    VAL_LET(rows, val::ceil_div(n, team));
    // Padding keeps the teams of a warp on different banks.
    VAL_LET(span_a, n * n + (n % 4 == 0 ? val::max(team, LANES) : 0));
    VAL_LET(span_b, n * nrhs);
    VAL_LET(threads, 2 * nrhs > n ? 32 : n <= 2 ? 128 : 64);
    VAL_LET(group, threads / team);
    // Once A is in registers, its space holds two pivot rows for each team, used in turn.
    VAL_LET(pitch, val::round_up(n, LANES));
    VAL_BLOCK(threads);
    VAL_GRID(val::ceil_div(batch, group));
    VAL_SHARED(T, tile_a, group * val::max(span_a, 2 * pitch + LANES) + LANES);
    VAL_SHARED(T, tile_b, group * span_b + LANES);
    VAL_LOCAL(T, mine, rows, n);
    VAL_LOCAL(T, inverse, rows);
    VAL_LOCAL(T, x, rows);
    VAL_LOCAL(int, step, rows);

    const long long first = (long long)blockIdx.x * group;
    const int count = val::min(batch - first, group);
    const stage::layout shape_b = {n, nrhs, n, span_b};
    a += first * stride_a, b += first * stride_b;
    T *all_a = tile_a + stage::skew(a, group * span_a);
    T *all_b = tile_b + stage::skew(b, group * span_b);
    stage::load(all_a, {n, n, n, span_a}, a, stride_a, count, threads);
    stage::load(all_b, shape_b, b, stride_b, count, threads);
    stage::wait();

    // Teams past the end of the batch work on stale memory, so that warps stay whole.
    const int matrix = threadIdx.x / team, lane = threadIdx.x % team;
    const auto row = [&](int r) { return r * team + lane; };
    const auto exists = [&](int r) { return (r + 1) * team <= n || row(r) < n; };
    VAL_UNROLL
    for (int r = 0; r < rows; r++) {
        step[r] = exists(r) ? n : -1;
        inverse[r] = 0;
        VAL_UNROLL
        for (int c = 0; c < n; c++)
            mine[r][c] = exists(r) ? all_a[matrix * span_a + c * n + row(r)] : 0;
    }
    __syncthreads();

    int failed = 0;
    VAL_UNROLL
    for (int j = 0; j < n; j++) {
        T *pivot_row = tile_a + matrix * (2 * pitch + LANES) + j % 2 * pitch;
        int best = -1;
        VAL_UNROLL
        for (int r = 0; r < rows; r++)
            best = max(best, step[r] == n ? bid(mine[r][j], row(r)) : -1);
        const int chosen = 31 - (highest(best, team) & 31);
        VAL_UNROLL
        for (int r = 0; r < rows; r++)
            if (row(r) == chosen) {
                step[r] = j;
                VAL_UNROLL
                for (int c = j; c < n; c++)
                    pivot_row[c] = mine[r][c];
            }
        __syncwarp();
        const T scale = 1 / pivot_row[j];
        if (!failed && !(isfinite(scale) && scale != 0))
            failed = j + 1;
        // Finished rows subtract a multiple of zero, which costs less than a branch.
        VAL_UNROLL
        for (int r = 0; r < rows; r++) {
            x[r] = step[r] == n ? mine[r][j] * scale : 0;
            mine[r][j] = step[r] == n ? x[r] : mine[r][j];
            inverse[r] = row(r) == chosen ? scale : inverse[r];
        }
        VAL_UNROLL
        for (int c = j + 1; c < n; c++) {
            const T factor = pivot_row[c];
            VAL_UNROLL
            for (int r = 0; r < rows; r++)
                mine[r][c] -= x[r] * factor;
        }
    }
    if (lane == 0 && matrix < count)
        status[first + matrix] = failed;

#pragma unroll 1
    for (int column = 0; column < nrhs; column++) {
        T *side = all_b + matrix * span_b + column * n;
        VAL_UNROLL
        for (int r = 0; r < rows; r++)
            x[r] = exists(r) ? side[row(r)] : 0;
        __syncwarp();
        VAL_UNROLL
        for (int j = 0; j < n - 1; j++) {
            VAL_UNROLL
            for (int r = 0; r < rows; r++)
                if (step[r] == j)
                    side[j] = x[r];
            __syncwarp();
            const T known = side[j];
            VAL_UNROLL
            for (int r = 0; r < rows; r++)
                if (step[r] > j)
                    x[r] -= mine[r][j] * known;
        }
        __syncwarp();
        // A row's x is spent once it is stored, so the way back needs no test of who is finished.
        VAL_UNROLL
        for (int j = n - 1; j >= 0; j--) {
            VAL_UNROLL
            for (int r = 0; r < rows; r++)
                if (step[r] == j)
                    side[j] = x[r] * inverse[r];
            __syncwarp();
            const T known = side[j];
            VAL_UNROLL
            for (int r = 0; r < rows; r++)
                x[r] -= mine[r][j] * known;
        }
    }
    __syncthreads();
    stage::store(all_b, shape_b, b, stride_b, count, threads);
}
