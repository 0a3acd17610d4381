// C = alpha A B + beta C for each of `batch` column-major matrices: A is m by k, B is k by n.
// Matrix i starts i strides after the first. With beta = 0, C is not read.
//
// A block stages a group of matrices in shared memory. Each thread keeps a tile of one product in
// registers, and the results leave through shared memory again, so every access to memory is a run.
#include "stage.cuh"

// The largest tile. The generic build keeps that many registers and uses some of them.
#define MOST_ROWS (2 * LANES)
#define MOST_COLUMNS 4

#if VAL_FIXED && PATHS_OF >= 800
// D += A B on the FP64 tensor cores, for 16 by 4 and 4 by 8 fragments spread over a warp.
__device__ inline void mma(double (&d)[4], const double (&a)[2], double b)
{
#if PATHS_OF >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0]), "d"(a[1]), "d"(b));
#else
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(d[2 * half]), "+d"(d[2 * half + 1])
            : "d"(a[half]), "d"(b));
#endif
}

// One product by the whole block: a warp takes 16 columns and up to 32 rows. It is computed
// transposed, so that a thread's results are neighbours in a column. C may overlap A and B.
template <int m, int n, int k, int pitch_a, int pitch_b, int pitch_c>
__device__ void product_by_warps(const T *a, const T *b, T *c, T alpha)
{
    constexpr int down = val::ceil_div(m, 32), fragments = val::ceil_div(m, 8 * down);
    // The terms of a sum may come in any order. Four that lie this far apart hit different banks.
    constexpr int apart = pitch_a % 2 ? 4 : pitch_a % 4 ? 2 : 1, spread = k - k % (4 * apart);
    const int warp = threadIdx.x / 32, outer = threadIdx.x % 32 / 4, inner = threadIdx.x % 4;
    const int top = warp % down * 8 * fragments, left = warp / down * 16;
    double sum[fragments][4] = {};
    VAL_UNROLL
    for (int step = 0; step < val::ceil_div(k, 4); step++) {
        const int l = 4 * step < spread ? step / apart * 4 * apart + step % apart + inner * apart
                                        : 4 * step + inner;
        const bool inside = 4 * step + 4 <= k || l < k;
        double from_b[2];
        for (int j = 0; j < 2; j++)
            from_b[j] = inside ? b[min(left + 8 * j + outer, n - 1) * pitch_b + l] : 0;
        VAL_UNROLL
        for (int i = 0; i < fragments; i++)
            mma(sum[i], from_b, inside ? a[l * pitch_a + min(top + 8 * i + outer, m - 1)] : 0);
    }
    __syncthreads();
    VAL_UNROLL
    for (int i = 0; i < 4 * fragments; i++) {
        const int row = top + i / 4 * 8 + 2 * inner + i % 2, column = left + i / 2 % 2 * 8 + outer;
        if (row < m && column < n)
            c[column * pitch_c + row] = alpha * sum[i / 4][i % 4];
    }
}
#endif

// Stores the products, or adds them to beta C.
__device__ __forceinline__ void finish(T *products, stage::layout shape, T beta, T *c,
                                       long long stride, int count, int threads)
{
    const auto add = [beta](const T *product, T *old) { *old = *product + beta * *old; };
    const auto add_vector = [add](const T *product, T *old) {
        stage::vector both = *(stage::vector *)old;
        const stage::vector fresh = *(const stage::vector *)product;
        for (int i = 0; i < LANES; i++)
            add(fresh.of + i, both.of + i);
        *(stage::vector *)old = both;
    };
    if (beta == 0)
        stage::store(products, shape, c, stride, count, threads);
    else
        stage::each(products, shape, c, stride, count, threads, add_vector, add);
}

VAL_KERNEL(gemm, VAL(m), VAL(n), VAL(k), T alpha, const T *a, long long stride_a, const T *b,
           long long stride_b, T beta, T *c, long long stride_c, long long batch)
{
    VAL_REQUIRE(m >= 1 && m <= 64 && n >= 1 && n <= 64 && k >= 1 && k <= 64);
    VAL_LET(by_warps, LANES == 2 && m > 20 && n > 20);
    // Small matrices need many threads to keep memory busy. Large ones need tall tiles, which read
    // shared memory less often, and sooner if those reads cannot be vectors.
    VAL_LET(tall, by_warps || m > (m % LANES ? 16 : 32));
    VAL_LET(limit, tall      ? MOST_ROWS
                   : m <= 2  ? m
                   : m <= 4  ? LANES / 2
                   : m <= 6  ? LANES
                   : m <= 12 ? 2
                             : 4);
    VAL_LET(rows, m % LANES ? val::ceil_div(m, val::ceil_div(m, limit)) : limit);
    VAL_LET(columns, val::ceil_div(n, val::ceil_div(n, MOST_COLUMNS)));
    VAL_LET(down, val::ceil_div(m, rows));
    VAL_LET(across, val::ceil_div(n, columns));
    VAL_LET(team, by_warps ? 32 * val::ceil_div(m, 32) * val::ceil_div(n, 16) : down * across);

    // Padding keeps threads that read different columns or matrices on different banks. The
    // largest sizes leave no room for it in the 64 KiB of sm_75.
    VAL_LET(room, PATHS_OF >= 800 || (m + n) * k * VAL_SIZEOF(T) < 60000);
    VAL_LET(pitch_a, room && by_warps && m % 8 == 0 ? m + 4 : m);
    VAL_LET(pitch_b, room && k % 8 == 0 ? k + (by_warps ? 4 : LANES) : k);
    VAL_LET(pitch_c, m % 16 == 0 ? m + (by_warps ? 8 : 4) : m);
    VAL_LET(span_a, pitch_a * k + (team < 32 && pitch_a * k % 16 == 0 ? 4 : 0));
    VAL_LET(span_b, pitch_b * n + (team < 32 && pitch_b * n % 16 == 0 ? 4 : 0));
    VAL_LET(span_c, pitch_c * n + (team < 32 && pitch_c * n % 16 == 0 ? 4 : 0));

    VAL_LET(fit, 2048 * LANES / val::max(span_a + span_b, span_c));
    VAL_LET(group, by_warps ? 1 : val::max(1, val::min(128 / team, fit)));
    VAL_LET(threads, by_warps ? team : val::max(64, val::round_up(group * team, 32)));
    VAL_LET(start_b, val::round_up(group * span_a, LANES) + (group * span_a % LANES ? LANES : 0));
    VAL_LET(end_b, start_b + group * span_b + (group * span_b % LANES ? LANES : 0));
    VAL_BLOCK(threads);
    VAL_GRID(val::ceil_div(batch, group));
    VAL_SHARED(T, tiles, val::max(end_b, group * span_c + LANES));

    const long long first = (long long)blockIdx.x * group;
    const int count = group == 1 ? 1 : val::min(batch - first, group);
    a += first * stride_a, b += first * stride_b, c += first * stride_c;
    T *all_a = tiles + stage::skew(a, group * span_a);
    T *all_b = tiles + start_b + stage::skew(b, group * span_b);
    T *all_c = tiles + stage::skew(c, group * span_c);
    stage::load(all_a, {m, k, pitch_a, span_a}, a, stride_a, count, threads);
    stage::load(all_b, {k, n, pitch_b, span_b}, b, stride_b, count, threads);
    stage::wait();

#if VAL_FIXED && PATHS_OF >= 800
    if constexpr (by_warps)
        product_by_warps<m, n, k, pitch_a, pitch_b, pitch_c>(all_a, all_b, all_c, alpha);
    else
#endif
    {
        // A thread's rows, in runs that one load can fetch, and its columns are interleaved with
        // its team's. Those past the edge repeat the last. Where a warp's matrices start one bank
        // apart, interleaved rows would collide, so a thread takes neighbouring ones.
        const int run = VAL_FIXED && m % LANES == 0 && rows % LANES == 0 ? LANES : 1;
        const int matrix = threadIdx.x / (down * across), top = threadIdx.x % down,
                  left = threadIdx.x / down % across;
        const bool together = VAL_FIXED && team < 32 && span_a % 32 == 1;
        const auto run_of = [&](int i) { return together ? top * rows + i : top + i / run * down; };
        const auto row = [&](int i) { return min(run_of(i), m / run - 1) * run + i % run; };
        const auto column = [&](int j) { return min(left + j * across, n - 1); };
        T sum[MOST_COLUMNS][MOST_ROWS] = {};
        if (matrix < count) {
            // Unrolled further, the loads move up and take three times the registers.
#pragma unroll(VAL_FIXED ? 4 : 1)
            for (int l = 0; l < k; l++) {
                T from_b[MOST_COLUMNS];
#pragma unroll
                for (int j = 0; j < MOST_COLUMNS; j++)
                    from_b[j] = all_b[matrix * span_b + column(j) * pitch_b + l];
#pragma unroll
                for (int i = 0; i < MOST_ROWS; i++)
                    if (i < rows) {
                        const T from_a = all_a[matrix * span_a + l * pitch_a + row(i)];
#pragma unroll
                        for (int j = 0; j < MOST_COLUMNS; j++)
                            sum[j][i] += from_a * from_b[j];
                    }
            }
        }
        __syncthreads();
#pragma unroll
        for (int j = 0; j < MOST_COLUMNS; j++)
#pragma unroll
            for (int i = 0; i < MOST_ROWS; i++)
                if (i < rows && j < columns && matrix < count && left + j * across < n &&
                    run_of(i) < m / run)
                    all_c[matrix * span_c + column(j) * pitch_c + row(i)] = alpha * sum[j][i];
    }
    __syncthreads();
    finish(all_c, {m, n, pitch_c, span_c}, beta, c, stride_c, count, threads);
}
