// What a kernel over the rows of a matrix needs: a team of threads reads a row once, keeps it in
// registers for its reductions, and writes the result.
//
// A row seldom starts at a multiple of 16 bytes. So the team holds its aligned middle as vectors,
// and the strays at both ends as single elements. Short rows would be mostly strays, so
// a block first copies many of them to a tile in shared memory.
#pragma once
#include "packed.cuh" // first, since it declares T

#include "bulk.cuh"

// The vectors that a thread should take. More of them spread its fixed costs, but take registers.
#ifndef ROWS_SHARE
#define ROWS_SHARE(capacity, aligned)                     \
    (aligned           ? (capacity <= 2 * LANES      ? 1  \
                          : capacity <= 64           ? 2  \
                          : capacity <= 1024 * LANES ? 4  \
                                                     : 8) \
     : capacity <= 256 ? 4                                \
                       : 8)
#endif

// Declares the block, the grid and the arrays for `count` rows, and a rows::shape called `name`.
// A row has more than capacity / 2 elements, and at most `capacity`. `aligned` promises that all
// rows and operands start at multiples of 16 bytes. A thread takes about `share` vectors.
// clang-format off
#define ROWS_SHAPE(name, count, capacity, aligned, share)                                      \
    VAL_LET(staged, !aligned && capacity <= val::max(16 * LANES, 64));                         \
    VAL_LET(all_strays, !aligned && capacity <= 64);                                           \
    VAL_LET(team, val::min(val::next_pow2(val::ceil_div(capacity, share * LANES)), 1024));     \
    VAL_LET(slots, all_strays ? 0 : val::min(val::ceil_div(capacity, team * LANES), 8));       \
    VAL_LET(teams, team > 32 ? 1 : 128 / team);                                                \
    VAL_LET(turns, staged ? val::max(512 * LANES / (teams * capacity), 1) : 0);                \
    VAL_LET(stray_slots, aligned ? 0 : val::ceil_div(slots ? 2 * LANES - 1 : capacity, team)); \
    VAL_BLOCK(teams * team);                                                                   \
    VAL_GRID(val::ceil_div(count, teams * val::max(turns, 1)));                                \
    VAL_LOCAL(packed::vector, held, val::max(slots, 1));                                       \
    VAL_LOCAL(real, strays, val::max(stray_slots, 1));                                         \
    VAL_SHARED(real, of_warps, team > 32 ? 2 * 32 : 1);                                        \
    VAL_SHARED(T, tile, turns * teams * capacity + LANES);                                     \
    const rows::shape name = {capacity, !!aligned, team, teams, turns, slots, stray_slots,     \
                              held, strays, of_warps, tile}
// clang-format on

using packed::real;

namespace rows
{

using packed::vector;

// For loops that are too long to unroll fully. It would only make the generic build slow to
// compile.
enum { UNROLLED = VAL_FIXED ? 4 : 1 };

// In a variant the numbers are constants, so the loops over them unroll and the arrays are
// registers.
struct shape {
    int capacity;
    bool aligned;
    int team, teams; // the threads for a row, a power of two; and the teams in a block
    int turns;       // the rows that a team takes from the tile, or 0 for one from global memory
    int slots, stray_slots;
    vector *held;
    real *strays, *of_warps;
    T *tile;
};

// An operand with a value for each column. If `values` is null, all are `absent`.
struct by_column {
    const T *values;
    real absent;
};

// One thread's part of a row. Every thread of a block must make the same calls.
class row : shape
{
    const T *in;
    T *out;
    int columns, lane;
    int head, vectors; // the strays before the first vector, and the vectors in the whole row
    int reductions = 0;

    // The longest rows do not fit the registers, and each pass reads their end again.
    __device__ bool overflows() const
    {
        return slots && slots * team * LANES < capacity;
    }
    // The first tests hold for the shortest row of this capacity, so they cost a variant nothing.
    // Aligned rows do without: with no branch after the loads, the compiler puts some of them off.
    __device__ bool has(int slot) const
    {
        return (!aligned && slot < slots && (slot + 1) * team < capacity / 2 / LANES) ||
               slot * team < vectors - lane;
    }
    __device__ bool has_stray(int slot) const
    {
        return (!slots && (slot + 1) * team <= capacity / 2 + 1) ||
               slot * team < columns - vectors * LANES - lane;
    }
    __device__ int stray_column(int slot) const
    {
        const int number = lane + slot * team;
        return number < head ? number : number + vectors * LANES;
    }
    __device__ vector *vector_of(const T *start, int slot) const
    {
        return (vector *)start + lane + slot * team;
    }
    __device__ bool in_step() const
    {
        return aligned || turns || ((size_t)in ^ (size_t)out) % 16 == 0;
    }
    __device__ vector read(int slot, bool whole) const
    {
        return whole ? *vector_of(in + head, slot) : packed::gather(in + column(slot));
    }
    __device__ int column(int slot) const
    {
        return head + (lane + slot * team) * LANES;
    }

    __device__ __forceinline__ vector read(by_column operand, int slot, bool usual) const
    {
        if (!usual && !operand.values)
            return packed::map([=](real) { return operand.absent; }, vector{});
        if (aligned)
            return *vector_of(operand.values, slot);
        return usual ? packed::straddle(vector_of(operand.values, slot), head)
                     : packed::gather(operand.values + column(slot));
    }
    __device__ real read_stray(by_column operand, int slot) const
    {
        return operand.values && has_stray(slot) ? real(operand.values[stray_column(slot)])
                                                 : operand.absent;
    }

    // Left to itself, the compiler keeps 16-bit elements as floats from one pass to the next. That
    // takes twice the registers, so fewer rows would be on their way from memory.
    __device__ __forceinline__ vector recall(int slot) const
    {
        vector v = held[slot];
        if (sizeof(T) < sizeof(real))
            asm volatile("" : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w));
        return v;
    }

    __device__ __forceinline__ real across_lanes(real value, int lanes, auto join) const
    {
        VAL_UNROLL
        for (int distance = 1; distance < lanes; distance *= 2)
            value = join(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
        return value;
    }

    __device__ __forceinline__ real reduce(real result, auto join, auto of_element, auto of_vector)
    {
        VAL_UNROLL
        for (int s = 0; s < slots; s++)
            if (has(s))
                result = join(result, of_vector(recall(s)));
        VAL_UNROLL
        for (int s = 0; s < stray_slots; s++) {
            const real term = of_element(strays[s]);
            result = has_stray(s) ? join(result, term) : result;
        }
        if (overflows())
#pragma unroll UNROLLED
            for (int s = slots; has(s); s++)
                result = join(result, of_vector(read(s, in_step())));
        result = across_lanes(result, min(team, 32), join);
        if (team <= 32)
            return result;
        // Reductions take turns with two places: the barrier of one frees the other.
        real *const results = of_warps + 32 * (reductions++ % 2);
        if (lane % 32 == 0)
            results[lane / 32] = result;
        __syncthreads();
        return across_lanes(results[lane % (team / 32)], team / 32, join);
    }

  public:
    // Loads the row. Its vectors are aligned for `out`, and end early enough that those of an
    // aligned operand, which straddle them, lie within it. That leaves under 2 * LANES strays.
    __device__ __forceinline__ row(shape plan, const T *in, T *out, int columns)
        : shape(plan), in(in), out(out), columns(columns), lane(threadIdx.x % team)
    {
        head = aligned || !slots ? 0 : -(size_t)out % 16 / sizeof(T);
        vectors = slots ? unsigned(max((columns & -LANES) - head, 0)) / LANES : 0;
        const auto read_all = [&](bool whole) {
            VAL_UNROLL
            for (int s = 0; s < slots; s++)
                held[s] = has(s) ? read(s, whole) : vector{};
        };
        // A test for each slot would make its load wait for the last one.
        in_step() ? read_all(true) : read_all(false);
        VAL_UNROLL
        for (int s = 0; s < stray_slots; s++)
            strays[s] = has_stray(s) ? real(in[stray_column(s)]) : 0;
    }

    // It may pass over a NaN.
    __device__ __forceinline__ real largest()
    {
        return reduce(
            -__int_as_float(0x7f800000), packed::larger, [](real x) { return x; },
            [](vector v) { return packed::largest(v); });
    }

    __device__ __forceinline__ real sum(auto term)
    {
        const auto add = [](real a, real b) { return a + b; };
        return reduce(-real(0), add, term, [=](vector v) { return packed::fold(v, add, term); });
    }

    // One step of Newton's method makes the quotient as good as a division's, at less cost.
    __device__ __forceinline__ real mean(auto term)
    {
        const real total = sum(term), share = packed::reciprocal(real(columns));
        const real rough = total * share;
        return fma(fma(-rough, real(columns), total), share, rough);
    }

    // For a function that several passes need. It replaces the elements by its values where that
    // loses no precision. From then on a pass must apply the returned function to its elements.
    __device__ __forceinline__ auto once(auto function)
    {
        const bool replaces = (sizeof(T) == sizeof(real) || !slots) && !overflows();
        if (replaces) {
            VAL_UNROLL
            for (int s = 0; s < slots; s++)
                if (2 * s < slots || has(s))
                    held[s] = packed::map(function, held[s]);
            VAL_UNROLL
            for (int s = 0; s < stray_slots; s++)
                if (!slots || has_stray(s))
                    strays[s] = function(strays[s]);
        }
        return [=](real x) { return replaces ? x : function(x); };
    }

    // Writes value(x, operands...) for each element x, with each by_column's value at its column.
    __device__ __forceinline__ void store(auto value, auto... operands)
    {
        const bool usual =
            ((operands.values && (aligned || stage::aligned(operands.values))) && ...);
        VAL_UNROLL
        for (int s = 0; s < stray_slots; s++)
            if (!slots || has_stray(s))
                strays[s] = value(strays[s], read_stray(operands, s)...);
        const auto finish_all = [&](bool plainly) {
            VAL_UNROLL
            for (int s = 0; s < slots; s++)
                if (has(s))
                    held[s] = packed::map(value, recall(s), read(operands, s, plainly)...);
        };
        usual ? finish_all(true) : finish_all(false);

        // Stores that share a sector of the cache are slow unless they come close together.
        VAL_UNROLL
        for (int s = 0; s < slots; s++)
            if (has(s))
                packed::store(vector_of(out + head, s), held[s], turns);
        VAL_UNROLL
        for (int s = 0; s < stray_slots; s++)
            if (has_stray(s))
                out[stray_column(s)] = strays[s];
        if (overflows())
#pragma unroll UNROLLED
            for (int s = slots; has(s); s++)
                packed::store(vector_of(out + head, s),
                              packed::map(value, read(s, in_step()), read(operands, s, usual)...),
                              false);
    }
};

// Has the L2 cache fetch a later block's rows. That pays where too few of a multiprocessor's rows
// are on their way from memory, and costs a little where its instructions are the limit. Rows
// that fill the registers lose by it.
__device__ __forceinline__ void prefetch(shape plan, const T *in, int columns, long long count)
{
    const long long first = (long long)blockIdx.x * plan.teams;
    if (!plan.turns && plan.capacity * sizeof(T) < 128 << 10)
        stage::mover<true>::prefetch(in + first * columns, plan.teams * columns,
                                     (count - first) * columns);
}

// Calls work(row) for this thread's rows. In the last block's tile, teams beyond the last row work
// on a part that is not stored.
__device__ __forceinline__ void each(shape plan, const T *in, T *out, int columns, long long count,
                                     auto work)
{
    const int threads = plan.teams * plan.team, mine = plan.teams > 1 ? threadIdx.x / plan.team : 0;
    if (!plan.turns) {
        const long long number = (long long)blockIdx.x * plan.teams + mine;
        if (plan.teams == 1 || number < count)
            work(row(plan, in + number * columns, out + number * columns, columns));
        return;
    }

    // These capacities have one length, and such rows have no time to spare for a variable one.
    columns = plan.capacity <= 2 ? plan.capacity : columns;
    const long long per_block = plan.teams * plan.turns, first = blockIdx.x * per_block;
    const int here = min(count - first, per_block);
    in += first * columns;
    out += first * columns;
    T *const tile = plan.tile + (size_t)out % 16 / sizeof(T);
    stage::load(tile, in, here * columns, threads);
    stage::wait();
#pragma unroll UNROLLED
    for (int turn = 0; turn < plan.turns; turn++) {
        T *const start = tile + (turn * plan.teams + mine) * columns;
        work(row(plan, start, start, columns));
    }
    __syncthreads();
    stage::store(tile, out, here * columns, threads);
}

} // namespace rows
