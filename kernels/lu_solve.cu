// Solves A X = B by LU factorization with partial pivoting, for each of `batch` column-major
// matrices. X replaces B, and A is only read. status[i] is 0, or the number, from 1, of the first
// pivot that is zero, not finite, or too small to have a reciprocal.
//
// A team of threads within one warp keeps a matrix in registers. Rows do not move there: each
// remembers the step at which it was the pivot. The pivot row goes to the team by shuffles, since
// shared memory takes as long over one thread's write as over a whole warp's. After each phase of
// steps the rows are sorted into shared memory, and only the unfinished ones are dealt out again.
#include "systems.cuh"

// With more rows to a thread, the phases can take minutes to compile.
enum { MOST_ROWS = 6, PANEL = 4 };

// A row's tag is 31 less its place in the deal until it has been the pivot, and then negative.
__device__ inline int pivot_of(int step)
{
    return -1 - step;
}

// Orders candidates for the pivot by magnitude, NaN first. The tag takes the place of the last five
// bits and the sign, so that one integer maximum finds the row too, and passes over finished ones.
__device__ inline int bid(T value, int tag)
{
    const int bits = LANES == 2 ? __double2hiint(value) : __float_as_int(value);
    return (bits & 0x7fffffe0) | tag;
}

// The steps of 1 / x, with a scaling in place of its branch for extreme values, which would split
// the kernel's code. Zero and infinity give NaN.
__device__ inline float reciprocal(float x)
{
    const float scale = fabsf(x) < 1 ? 0x1p32f : 0x1p-32f;
    float guess;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x *= scale));
    return fmaf(guess, fmaf(-x, guess, 1), guess) * scale;
}

__device__ inline double reciprocal(double x)
{
    const double scale = __double2hiint(x) & 0x40000000 ? 0x1p-64 : 0x1p64;
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x *= scale));
    const double error = fma(-x, guess, 1.0);
    guess = fma(guess, fma(error, error, error), guess);
    return fma(guess, fma(-x, guess, 1.0), guess) * scale;
}

__device__ inline int highest(int value, int team)
{
#if PATHS_OF >= 800
    if (team == 32)
        return __reduce_max_sync(WHOLE_WARP, value);
    // Two reductions of a whole warp are quicker than four shuffles.
    if (team == 16) {
        const bool upper = threadIdx.x & 16;
        const int low = __reduce_max_sync(WHOLE_WARP, upper ? 1 << 31 : value);
        const int high = __reduce_max_sync(WHOLE_WARP, upper ? value : 1 << 31);
        return upper ? high : low;
    }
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
    VAL_LET(usual, n <= (LANES == 2 ? 5 : 6)     ? 1
                   : n <= 10                     ? 2
                   : n <= (LANES == 2 ? 12 : 20) ? 4
                   : n <= 24                     ? 8
                                                 : 16);
    VAL_TUNE(team, usual, n > 26 ? usual : val::ceil_div(usual, 2), n <= 12 ? 2 * usual : usual);
    VAL_LET(usual_threads, 2 * nrhs > n ? 32 : n <= 2 ? 128 : 64);
    // The code of large systems outgrows the instruction cache, but a block's warps keep in step.
    VAL_TUNE(threads, usual_threads, n <= 6 || n > 24 ? 2 * usual_threads : usual_threads,
             n > 24 ? 3 * usual_threads : usual_threads);
    // Large systems are short of instructions, so they may gain by bulk copies.
    VAL_TUNE(bulk, 0, n > 16);
    SYSTEMS_LAYOUT(!bulk);
    VAL_REQUIRE(rows <= MOST_ROWS);
    // How many rows fewer a thread has in each phase than in the last.
    VAL_TUNE(shed, n > 16 ? 1 : rows, n > 10 && n <= 20 && rows > 2 ? 2 : n > 16 ? 1 : rows);
    // A read of shared memory costs less than a shuffle. So a phase's first steps may keep to a
    // panel of columns, and each thread then works out the rest of their pivot rows from the deal.
    VAL_TUNE(panel, 0, n > 16 && (n <= 24 || LANES == 2) ? PANEL : 0);
    // If rows are dealt out backward, the highest bid is the pivot's lane as it stands.
    VAL_TUNE(backward, 0, n > 24 && LANES == 4 && bulk);
    // Left to itself the compiler takes so many registers that too few warps hide each other's
    // waits.
    VAL_LET(warps, val::min(8, 512 / (rows * n * VAL_SIZEOF(T) / 4 + 3 * rows + 10)));
    VAL_LET(roomy, n <= 10 ? 0 : val::min(255, 512 / val::max(2, warps - 1) / 8 * 8));
    VAL_TUNE(registers, roomy, n > 10 ? val::min(255, 512 / warps / 8 * 8) : roomy);
    VAL_MAX_REGISTERS(registers);
    VAL_LOCAL(T, mine, rows, n);
    VAL_LOCAL(T, multiple, rows);
    VAL_LOCAL(T, inverse, rows);
    VAL_LOCAL(T, x, rows);
    VAL_LOCAL(int, tag, rows);
    VAL_LOCAL(int, place, rows);

    const systems<const T, FIXED_OR(bulk, false), FIXED_OR(backward, false)> my(
        n, nrhs, team, threads, tile_a, span_a, a, stride_a, tile_b, b, stride_b, batch);
    const unsigned mates = WHOLE_WARP >> (32 - team) << (threadIdx.x % 32 - my.lane);
    const unsigned earlier_mates =
        mates & (FIXED_OR(backward, false) ? WHOLE_WARP << 1 << threadIdx.x % 32
                                           : ~(WHOLE_WARP << threadIdx.x % 32));
    // Once A has left its place, the matrices of neighbouring teams are woven together there, so
    // that each team keeps to banks of its own.
    const int woven = max(1, 8 * LANES / team), strand = my.matrix % woven;
    T *const work = my.a(0) - strand * span_a + strand;
    const auto sorted = [&](int i, int j) -> T & { return (work + i * woven)[j * n * woven]; };

    VAL_UNROLL
    for (int held = rows; held > 0; held -= shed) {
        const int start = max(0, n - held * team), end = n - max(0, held - shed) * team;
        const int early = FIXED_OR(end - start >= PANEL && n - start > PANEL ? +panel : 0, 0);
        const auto exists = [&](int r) { return held < rows || my.exists(r); };
        const auto element = [&](const T *column, int r) {
            return exists(r) ? column[start + my.row(r)] : 0;
        };
        const auto dealt = [&](int row, int c) {
            return held < rows ? sorted(start + row, c) : my.a(c)[row];
        };
        // A row that does not exist counts as finished, so any values will do for it.
        const auto take = [&](int r, int c) {
            mine[r][c] = dealt(exists(r) ? my.row(r) : n - 1, c);
        };
        VAL_UNROLL
        for (int r = 0; r < held; r++) {
            tag[r] = exists(r) ? 31 - my.row(r) : pivot_of(n);
            x[r] = element(my.b(0), r);
            VAL_UNROLL
            for (int c = start; c < n; c++)
                if (!early || c < start + PANEL)
                    take(r, c);
        }

        // Eliminates with column j, in the columns before `reach` and the first right-hand side.
        // `then` gets the pivot's row in the deal, and a way to read that row's registers.
        const auto step = [&](int j, int reach, auto then) __attribute__((always_inline))
        {
            int best = -1, slot = 0;
            VAL_UNROLL
            for (int r = 0; r < held; r++)
                best = max(best, place[r] = bid(mine[r][j], tag[r]));
            best = highest(best, team);
            VAL_UNROLL
            for (int r = 0; r < held; r++)
                if (place[r] == best)
                    tag[r] = pivot_of(j), slot = r;
            if (j == n - 1)
                return;
            // Registers take no index, so a variant selects among them.
            const auto in_pivot_row = [&](auto of_row) {
                T value = of_row(FIXED_OR(0, slot));
                VAL_UNROLL
                for (int r = 1; r < FIXED_OR(held, 0); r++) {
                    const T other = of_row(r);
                    value = place[r] == best ? other : value;
                }
                return my.from_owner(value, ~best);
            };
            const T scale = reciprocal(in_pivot_row([&](int r) { return mine[r][j]; }));
            const T known = in_pivot_row([&](int r) { return x[r]; });
            // Finished rows subtract a multiple of zero, which costs less than a branch.
            VAL_UNROLL
            for (int r = 0; r < held; r++) {
                multiple[r] = tag[r] >= 0 ? mine[r][j] * scale : 0;
                x[r] -= multiple[r] * known;
                if (nrhs > 1)
                    mine[r][j] = tag[r] >= 0 ? multiple[r] : mine[r][j];
            }
            VAL_UNROLL
            for (int c = j + 1; c < reach; c++) {
                const T factor = in_pivot_row([&](int r) { return mine[r][c]; });
                VAL_UNROLL
                for (int r = 0; r < held; r++)
                    mine[r][c] -= multiple[r] * factor;
            }
            then(~best & 31, in_pivot_row);
        };
        if (early) {
            T past_multiple[PANEL][MOST_ROWS], past_lower[PANEL][PANEL];
            int past_row[PANEL];
            VAL_UNROLL
            for (int k = 0; k < PANEL; k++)
                step(start + k, start + PANEL, [&](int row, auto in_pivot_row) {
                    past_row[k] = row;
                    VAL_UNROLL
                    for (int r = 0; r < held; r++)
                        past_multiple[k][r] = multiple[r];
                    VAL_UNROLL
                    for (int i = 0; i < k; i++)
                        past_lower[k][i] = in_pivot_row([&](int r) { return past_multiple[i][r]; });
                });
            // These are the operations that those steps left out, in the same order.
            VAL_UNROLL
            for (int c = start + PANEL; c < n; c++) {
                T factor[PANEL];
                VAL_UNROLL
                for (int r = 0; r < held; r++)
                    take(r, c);
                VAL_UNROLL
                for (int k = 0; k < PANEL; k++) {
                    factor[k] = dealt(past_row[k], c);
                    VAL_UNROLL
                    for (int i = 0; i < k; i++)
                        factor[k] -= past_lower[k][i] * factor[i];
                    VAL_UNROLL
                    for (int r = 0; r < held; r++)
                        mine[r][c] -= past_multiple[k][r] * factor[k];
                }
            }
        }
        // With `early` in its bounds, the compiler would not unroll this.
        VAL_UNROLL
        for (int j = start; j < end; j++)
            if (j >= start + early)
                step(j, n, [](int, auto) {});

        // Unfinished rows keep their order, so that a tie goes the same way whatever the phases.
        __syncwarp();
        int next = end;
        VAL_UNROLL
        for (int r = 0; r < held; r++) {
            const unsigned unfinished = end < n ? __ballot_sync(WHOLE_WARP, tag[r] >= 0) : 0;
            place[r] = end < n && tag[r] >= 0 ? next + __popc(unfinished & earlier_mates)
                                              : pivot_of(tag[r]);
            next += __popc(unfinished & mates);
            if (exists(r)) {
                my.b(0)[place[r]] = x[r];
                VAL_UNROLL
                for (int c = start; c < n; c++)
                    if (c >= end || tag[r] < 0)
                        sorted(place[r], c) = mine[r][c];
            }
        }
#pragma unroll 1
        for (int column = 1; column < nrhs; column++) {
            T *side = my.b(column);
            const auto each_row = [&](auto visit) {
                VAL_UNROLL
                for (int r = 0; r < rows; r++)
                    if (r < held)
                        visit(r);
            };
            each_row([&](int r) { x[r] = element(side, r); });
            __syncwarp();
            VAL_UNROLL
            for (int j = FIXED_OR(0, start); j < FIXED_OR(n, end); j++)
                if (j >= start && j < end) {
                    each_row([&](int r) {
                        if (place[r] == j)
                            side[j] = x[r];
                    });
                    __syncwarp();
                    const T known = side[j];
                    each_row([&](int r) {
                        if (place[r] > j)
                            x[r] -= mine[r][j] * known;
                    });
                }
            each_row([&](int r) {
                if (place[r] >= end && exists(r))
                    side[place[r]] = x[r];
            });
        }
        __syncwarp();
    }

    int first_bad = pivot_of(n);
    VAL_UNROLL
    for (int r = rows - 1; r >= 0; r--) {
        inverse[r] = 1 / (my.exists(r) ? sorted(my.row(r), my.row(r)) : 1);
        if (!isfinite(inverse[r]) || inverse[r] == 0)
            first_bad = pivot_of(my.row(r));
    }
    first_bad = highest(first_bad, team);
    my.report(status, first_bad == pivot_of(n) ? 0 : -first_bad);

#pragma unroll 1
    for (int column = 0; column < nrhs; column++) {
        VAL_UNROLL
        for (int r = 0; r < rows; r++)
            x[r] = my.element(my.b(column), r);
        my.solve_upper(x, inverse, column, sorted);
    }
    if (FIXED_OR(team >= 16, false))
        return my.store_own_rows();
    __syncthreads();
    my.store(my.all_b);
}
