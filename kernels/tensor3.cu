// Interpolates each of `batch` cubes of p^3 values to q^3, with one matrix along all three axes:
// out[c][b][a] is the sum over z, y and x of basis[c][z] basis[b][y] basis[a][x] in[z][y][x].
//
// Each of three passes contracts the fastest axis and makes the new one the slowest, so all three
// are the same code, and the third restores the order. They work in place, through registers.
#include "bulk.cuh"
#include "mma.cuh"

// The generic build computes this many of a thread's lines at once.
#define MOST_LINES 4

// Contracts `total` lines, `per_cube` to a cube and `lines` to a thread, which takes AT_ONCE of
// them together. With `strays` there are a few more, and a thread takes one result of those. Result
// i of a line goes to place(cube, line)[i * step].
template <int AT_ONCE, int UNROLL>
__device__ __forceinline__ void
contract(int p, int q, int lines, auto &weights, auto &held, const T *from, int pitch, int per_cube,
         int total, int threads, bool strays, bool twisted, int step, auto place)
{
    // Past the end a thread repeats its first line, which costs less than a branch.
    const auto line = [&](int r) -> unsigned {
        const unsigned at =
            threadIdx.x + (r < lines && threadIdx.x + r * threads < total ? r * threads : 0);
        return twisted ? (at & ~0x70) | (at >> 1 & 0x30) | (at << 2 & 0x40) : at;
    };
    const bool busy = threadIdx.x < total && (VAL_FIXED || threadIdx.x < threads);
    VAL_UNROLL
    for (int r = 0; r < val::round_up(lines, AT_ONCE); r++) {
        VAL_UNROLL
        for (int j = 0; j < p; j++)
            held[r][j] = (from + (busy ? line(r) : 0) * pitch)[j];
    }
    const unsigned stray = lines * threads + threadIdx.x / q, result = threadIdx.x % q;
    T stray_sum = 0;
    if (strays && stray < total) {
        VAL_UNROLL
        for (int j = 0; j < p; j++)
            stray_sum += weights[result][j] * (from + stray * pitch)[j];
    }
    __syncthreads();
    if (strays && stray < total)
        place(stray / per_cube, stray % per_cube)[result * step] = stray_sum;
    for (int first = 0; first < lines && busy; first += AT_ONCE) {
        T *to[AT_ONCE];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            to[r] = place(line(first + r) / per_cube, line(first + r) % per_cube);
#pragma unroll UNROLL
        for (int i = 0; i < q; i++) {
            T sum[AT_ONCE] = {};
            VAL_UNROLL
            for (int j = 0; j < p; j++)
#pragma unroll
                for (int r = 0; r < AT_ONCE; r++)
                    sum[r] += weights[i][j] * held[first + r][j];
#pragma unroll
            for (int r = 0; r < AT_ONCE; r++)
                if (p > 10 || threadIdx.x + (first + r) * threads < total)
                    to[r][i * step] = sum[r];
        }
    }
}

#if HAVE_MMA
// The passes along x and y, with the matrix instruction. It computes in double, and adds in the
// same order as the code above. The basis stays in `weights`. A warp takes a plane through both of
// its axes, and calls put(z, line, result). With `early` it first loads all of its planes.
template <int p, int q, int warps, bool early, int steps>
__device__ __forceinline__ void planes_by_warps(const T *basis, double (&weights)[steps][2],
                                                const T *__restrict__ in, auto put)
{
    const int warp = threadIdx.x / 32, outer = threadIdx.x % 32 / 4, inner = threadIdx.x % 4;
    // Rows in this order leave the first product as the second needs it.
    const int shuffled = outer % 2 * 4 + outer / 2;
    const auto fragments = [&](auto &to, const T *matrix, int row, int rows) {
        matrix += row * p + inner;
        VAL_UNROLL
        for (int i = 0; i < 2 * steps; i++) {
            const int down = i % 2 * 8, right = i / 2 * 4;
            to[i / 2][i % 2] =
                row < rows - down && inner < p - right ? matrix[down * p + right] : 0;
        }
    };
    constexpr int rounds = val::ceil_div(p, warps);
    T values[rounds][steps][2];
    in += warp * p * p;
    VAL_UNROLL
    for (int round = 0; round < rounds * early; round++)
        fragments(values[round], in + round * warps * p * p, shuffled,
                  round * warps + warp < p ? p : 0);
    fragments(weights, basis, outer, q);

#pragma unroll(early ? rounds : 1)
    for (int round = 0; round < rounds; round++) {
        const int z = round * warps + warp;
        if (z >= p)
            break;
        auto &plane = values[round * early];
        if (!early)
            fragments(plane, in + round * warps * p * p, shuffled, p);
        double along_x[2][4] = {}, along_y[2][4] = {};
        VAL_UNROLL
        for (int i = 0; i < 2 * steps; i++)
            mma(along_x[i % 2], weights[i / 2], plane[i / 2][i % 2]);
        VAL_UNROLL
        for (int i = 0; i < 2 * steps; i++) {
            // An infinite weight has made NaN of the rows of zeros.
            const int step = i / 2;
            const bool inside = 4 * step + 4 <= p || 4 * step + inner < p;
            const double *known = along_x[step / 2] + step % 2;
            mma(along_y[i % 2], {inside ? known[0] : 0, inside ? known[2] : 0},
                weights[step][i % 2]);
        }
        VAL_UNROLL
        for (int i = 0; i < 8; i++) {
            const int a = i / 2 % 2 * 8 + outer, b = i / 4 * 8 + 2 * inner + i % 2;
            if (a < q && b < q)
                put(z, b * q + a, along_y[i / 4][i % 4]);
        }
    }
}

// A whole cube of doubles in that way. Only the pass across planes goes through shared memory.
template <int p, int q, int warps>
__device__ void cube_by_warps(const T *__restrict__ basis, const T *__restrict__ in,
                              T *__restrict__ out, T *planes)
{
    constexpr int steps = val::ceil_div(p, 4), pitch = val::round_up(q * q, 8) + 4;
    const int warp = threadIdx.x / 32, outer = threadIdx.x % 32 / 4, inner = threadIdx.x % 4;
    double weights[steps][2];
    planes_by_warps<p, q, warps, true>(
        basis, weights, in, [=](int z, int line, double x) { planes[z * pitch + line] = x; });
    __syncthreads();

#pragma unroll 2
    for (int start = 8 * warp; start < q * q; start += 8 * warps) {
        double sum[4] = {};
        VAL_UNROLL
        for (int step = 0; step < steps; step++) {
            const int z = 4 * step + inner;
            mma(sum, weights[step], z < p ? planes[z * pitch + start + outer] : 0);
        }
        __syncwarp();
        VAL_UNROLL
        for (int half = 0; half < 2; half++)
            if (8 * half + outer < q)
                *(double2 *)&planes[(8 * half + outer) * pitch + start + 2 * inner] = {
                    sum[2 * half], sum[2 * half + 1]};
    }
    __syncthreads();
#pragma unroll 4
    for (int at = (int)threadIdx.x - (int)((size_t)out / sizeof(T) % LINE); at < q * q * q;
         at += 32 * warps)
        if (at >= 0)
            out[at] = planes[at + (unsigned)at / (q * q) * (pitch - q * q)];
}
#endif

VAL_KERNEL(tensor3, VAL(p), VAL(q), const T *basis, const T *in, T *out, long long batch)
{
    VAL_REQUIRE(p >= 1 && p <= 16 && q >= 1 && q <= 16);
    VAL_LET(most, val::pow(val::max(p, q), 2));
    // An odd number of vectors to a line keeps neighbouring threads on different banks. For a line
    // of two, padding would slow the loads by more than it gains.
    VAL_LET(pitch, p > 2 * LANES && p % (2 * LANES) == 0 ? p + LANES : p);
    // Small planes would make short writes, so they leave through shared memory.
    VAL_LET(staged, q < 4);
    VAL_LET(space, val::max(most * pitch, staged ? q * q * q : 0));

    // Above 10 the arithmetic is the limit. That calls for a shape that leaves no thread idle, or
    // for the matrix instruction, with this many warps to a cube. Floats take it for two of the
    // passes, so that both kinds of unit work, and then round otherwise.
    VAL_LET(large, most > (LANES == 2 ? 100 : 144));
    VAL_TUNE(warps, 0, large ? 4 : 0, !large ? 0 : LANES == 2 ? 8 : 2, large && LANES == 4 ? 3 : 0);
    VAL_LET(mixed, LANES == 4 && warps > 0);
    VAL_LET(heavy, LANES == 4 && most > 100 && !mixed);
    VAL_LET(usual_group, warps ? 1 : val::max(1, val::min(512 / most, 2560 * LANES / space)));
    VAL_TUNE(group, usual_group, heavy ? 1 : val::ceil_div(usual_group, 2),
             heavy ? 3 : usual_group);
    // The lines of p values that a thread takes. They share its reads of the basis.
    VAL_LET(snug, val::ceil_div(group * most, val::round_up(val::ceil_div(group * most, 5), 32)));
    VAL_LET(usual_lines, mixed ? val::ceil_div(most, 32 * val::max(warps, 1)) : 4);
    VAL_TUNE(lines, usual_lines,
             mixed && most % (32 * warps) * q <= 32 * warps ? most / (32 * warps)
             : !heavy                                       ? usual_lines
             : group == 1 && most % 64 * q <= 64            ? most / 64
                                                            : snug,
             !heavy || group > 1   ? usual_lines
             : most % 32 * q <= 32 ? most / 32
                                   : val::ceil_div(most, 32));
    // Unrolled in full, the three passes may not fit the instruction cache.
    VAL_TUNE(unroll, q, heavy || mixed ? val::ceil_div(q, 2) : q,
             heavy || mixed ? val::ceil_div(q, 4) : q);
    VAL_LET(full, mixed ? 32 * warps : group * most / lines / 32 * 32);
    VAL_LET(strays, (heavy || mixed) && group * most > lines * full &&
                        (group * most - lines * full) * q <= full);
    VAL_LET(threads, warps    ? 32 * warps
                     : strays ? full
                              : val::round_up(val::ceil_div(group * most, lines), 32));
    // Left to itself the compiler takes so many registers that too few warps hide each other's
    // waits.
    VAL_MAX_REGISTERS(mixed   ? 120 - 12 * warps
                      : heavy ? 512 / val::min(5, 512 / (lines * (p + 3) + 14)) / 8 * 8
                              : 0);
    VAL_BLOCK(threads);
    VAL_GRID(val::ceil_div(batch, group));
    // The mixed passes need a place apart for the input.
    VAL_LET(apart, val::round_up(space, LINE));
    VAL_LET(in_planes, val::max(p, q) * (val::round_up(q * q, 8) + 4));
    VAL_LET(for_warps, mixed ? apart + p * p * p + LINE : warps ? in_planes : 0);
    VAL_SHARED(T, tile, val::max(group * space + LINE, for_warps));
    VAL_SHARED(T, weights, q, val::round_up(p, LANES));
    VAL_LOCAL(T, held, val::round_up(lines, MOST_LINES), p);

    const long long first = (long long)blockIdx.x * group;
    const int count = group == 1 ? 1 : val::min(batch - first, group);
    in += first * p * p * p, out += first * q * q * q;
#if HAVE_MMA
    if constexpr (warps > 0 && !mixed)
        return cube_by_warps<p, q, warps>(basis, in, out, tile);
#endif
    const stage::mover<FIXED_OR(heavy || mixed, false)> mover = {threads};
    const bool by_warps = HAVE_MMA && mixed;
    const int pitch_in = by_warps ? p : pitch;
    T *source = tile + (by_warps ? apart : 0) + stage::skew(in, group * p * p * pitch_in);
    mover.load(source, {p, 1, pitch_in, pitch_in}, in, p, count * p * p);
    for (unsigned i = threadIdx.x; i < p * q; i += threads)
        stage::fetch(&weights[i / p][i % p], basis + i);
    mover.prefetch(in, group * p * p * p, (batch - first) * p * p * p);
    mover.wait();

    // In a shape for the matrix instruction, the generic build has more threads than it can feed.
    const bool spare = !VAL_FIXED && warps > 0;
    const int workers = spare ? val::round_up(val::ceil_div(most, MOST_LINES), 32) : threads;
    const auto pass = [&](const T *from, int per_cube, bool twisted, int step, auto place) {
        contract<FIXED_OR(lines, MOST_LINES), FIXED_OR(unroll, 1)>(
            p, q, spare ? MOST_LINES : lines, weights, held, from, pitch, per_cube,
            count * per_cube, workers, strays, twisted, step, place);
    };
    const auto within_tile = [&](const T *from, int planes) {
        // Two neighbouring runs of 16 results would share banks, and runs 4 apart do not.
        pass(from, planes * p, heavy && !strays && p == 16 && planes % 8 == 0, planes * pitch,
             [&](unsigned cube, unsigned line) {
                 return tile + (cube * q * planes + line / p) * pitch + line % p;
             });
        __syncthreads();
    };
#if HAVE_MMA
    if constexpr (mixed) {
        double fragments[val::ceil_div(p, 4)][2];
        planes_by_warps<p, q, warps, false>(
            basis, fragments, source, [&](int z, int line, T x) { tile[line * pitch + z] = x; });
        __syncthreads();
    } else
#endif
    {
        within_tile(source, p);
        within_tile(tile, q);
    }
    T *result = staged ? tile + stage::skew(out, group * q * q * q) : out;
    pass(tile, q * q, false, q * q,
         [&](unsigned cube, unsigned line) { return result + cube * q * q * q + line; });
    if (staged) {
        __syncthreads();
        stage::store(result, out, count * q * q * q, threads);
    }
}
