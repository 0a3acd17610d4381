// Layer normalization of each row: (x - mean) / sqrt(variance + epsilon) * weight + bias.
//
// It has its variants as softmax.cu does. The variance is a second pass over the registers, since
// the mean of the squares would lose it when the mean is large.
#include "rows.cuh"

VAL_KERNEL(layernorm, const T *in, const T *weight, const T *bias, T *out, double epsilon,
           int columns, long long count)
{
    VAL_REQUIRE(columns >= 1 && columns <= 65536);
    VAL_DERIVE(capacity, val::next_pow2(columns));
    // Aligned code for longer rows would need more registers than their large blocks can have.
    VAL_DERIVE(aligned, columns <= 2048 * LANES && columns % LANES == 0 && val::aligned(in, 16) &&
                            val::aligned(out, 16) && val::aligned(weight, 16) &&
                            val::aligned(bias, 16));
    VAL_TUNE(share, ROWS_SHARE(capacity, aligned), 2, 4, 8);
    ROWS_SHAPE(shape, count, capacity, aligned, share);
    // The compiler would take more to load the weights early, and fewer rows would fit the GPU.
    VAL_MAX_REGISTERS(slots && slots <= 4 ? 48 : slots && team < 32 ? 80 : team < 512 ? 72 : 64);

    if (aligned || capacity >= 512)
        rows::prefetch(shape, in, columns, count);
    rows::each(shape, in, out, columns, count, [=](rows::row row) {
        const real mean = row.mean([](real x) { return x; });
        const auto centered = row.once([=](real x) { return x - mean; });
        const real variance = row.mean([=](real x) { return centered(x) * centered(x); });
        const real scale = rsqrt(variance + real(epsilon));
        row.store([=](real x, real w, real b) { return centered(x) * scale * w + b; },
                  rows::by_column{weight, 1}, rows::by_column{bias, 0});
    });
}
