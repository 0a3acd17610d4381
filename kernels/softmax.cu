// The softmax of each row: exp(x - largest) / sum.
//
// A variant for each length would mean hundreds of compiles. What the compiler needs is only a
// bound, to keep the row in registers, and whether rows are aligned. So those are the constants,
// and the length stays a plain parameter.
#include "rows.cuh"

VAL_KERNEL(softmax, const T *in, T *out, int columns, long long count)
{
    VAL_REQUIRE(columns >= 1 && columns <= 65536);
    VAL_DERIVE(capacity, val::next_pow2(columns));
    // Longer rows are as fast without this knowledge, so they do without its variants.
    VAL_DERIVE(aligned, columns <= 1024 && columns % LANES == 0 && val::aligned(in, 16) &&
                            val::aligned(out, 16));
    VAL_TUNE(share, ROWS_SHARE(capacity, aligned), 2, 4, 8);
    ROWS_SHAPE(shape, count, capacity, aligned, share);

    if (team > 32)
        rows::prefetch(shape, in, columns, count);
    rows::each(shape, in, out, columns, count, [](rows::row row) {
        const real top = row.largest();
        const auto weight = row.once([=](real x) { return packed::decay(x - top); });
        const real scale = packed::reciprocal(row.sum(weight));
        row.store([=](real x) { return weight(x) * scale; });
    });
}
