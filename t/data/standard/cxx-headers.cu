// The headers that stand on cuda/std. Valid from C++11 on.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <functional>
#include <iterator>
#include <limits>
#include <numbers>
#include <numeric>
#include <optional>
#include <ratio>
#include <span>
#include <type_traits>
#include <utility>

#include "check.h"

#ifdef STANDARD
static_assert(__cplusplus / 100 == STANDARD, "the source sees the language that it asked for");
#endif

struct decimal {
    int raw;
};
namespace std
{
template <> class numeric_limits<decimal>
{
  public:
    __device__ static constexpr decimal max()
    {
        return {99};
    }
};
} // namespace std

// Such a struct is filled in by the host, so it must be laid out as there.
struct arguments {
    float scale;
    std::complex<float> shift;
    std::array<char, 3> flags;
    std::pair<char, short> both;
    std::complex<double> last;
};
static_assert(offsetof(arguments, shift) == 4 && offsetof(arguments, both) == 16 &&
                  offsetof(arguments, last) == 24 && sizeof(arguments) == 40,
              "layout");

static_assert(
    std::is_same<std::make_unsigned<std::decay<const int &>::type>::type, unsigned>::value, "");
static_assert(std::is_same<std::tuple_element<1, std::pair<int, char>>::type, char>::value, "");
static_assert(std::tuple_size<std::array<int, 3>>::value == 3 && std::milli::den == 1000, "");
static_assert(std::numeric_limits<const float>::infinity() > std::numeric_limits<float>::max(), "");
static_assert(std::numeric_limits<decimal>::max().raw == 99 && INFINITY > 0, "");
static_assert(std::is_trivially_copyable<std::complex<float>>::value, "");

template <class Real> __device__ bool near(std::complex<Real> z, double re, double im)
{
    return std::fabs(z.real() - re) + std::fabs(z.imag() - im) < 1e-5;
}

__device__ void check_complex(int *line, int one)
{
    std::complex<float> z(3 * one, 4), w = z;
    std::complex<double> wide = z;
    SAME(float, INFINITY);
    SAME(std::complex<float>, std::pow(z, 2));
    SAME(std::complex<double>, std::pow(z, .5));
    CHECK(near(z * std::conj(z), 25, 0) && near(1.f / z, .12, -.16) && near(-z + 1.f, -2, -4));
    CHECK(std::fabs(std::abs(z) - 5) < 1e-5 && std::norm(z) == 25 && std::real(one) == 1 &&
          std::norm(2.f) == 4);
    CHECK(near(std::sqrt(z), 2, 1) && near(sqrt(wide), 2, 1) && near(std::pow(z, .5), 2, 1));
    CHECK(std::pow(z, 2) == std::complex<float>(-7, 24) && near(std::pow(z, -1), .12, -.16));
    CHECK(near(std::exp(std::log(wide)), 3, 4) && near(std::polar(2., M_PI_2), 0, 2));
    w *= wide;
    w -= 1;
    w.imag(w.imag() / 2);
    CHECK(w == std::complex<float>(-8, 12) && w != z && z != 3.f);
#if __cplusplus >= 201402L
    using namespace std::complex_literals;
    CHECK(wide == 3. + 4i && z == 3.f + 4.if);
#endif
}

__device__ void check_unqualified(int *line, int one)
{
    using namespace std;
    float x = 4 * one, y = 9;
    swap(x, y);
    CHECK(sqrt(x) == 3 && min(x, y) == 4 && max(one, 2) == 2 && abs(-one) == 1 && move(one) == 1);
    CHECK(numeric_limits<size_t>::max() == size_t(-one) && abs(complex<float>(0, y)) > 3.99f);
}

extern "C" __global__ void check(int *line)
{
    int one = start(line);
    std::array<int, 4> list = {{3, one, 4, one}};
    std::pair<int, float> both = std::make_pair(one, 2.f);
    CHECK(list.size() == 4 && std::get<2>(list) == 4 && std::get<1>(both) == 2);
    CHECK(std::min(one, 3) == 1 && std::max({one, 7, 3}) == 7 && std::minmax(5, one).first == 1);
    CHECK(std::max(one, 3, std::greater<int>()) == 1 && std::plus<int>()(one, 2) == 3);
    CHECK(std::min_element(list.begin(), list.end()) == std::next(std::begin(list)));
    CHECK(*std::max_element(list.begin(), list.end()) == 4);
    CHECK(std::minmax_element(list.begin(), list.begin() + 2).second == list.begin());
    CHECK(std::isnan(std::numeric_limits<double>::quiet_NaN() * one));
    check_complex(line, one);
    check_unqualified(line, one);
#if __cplusplus >= 201402L
    static_assert(std::make_index_sequence<3>::size() == 3, "");
    CHECK(std::exchange(both.first, 5) == 1 && both.first == 5);
#endif
#if __cplusplus >= 201703L
    auto [whole, part] = both;
    static_assert(std::is_same_v<decltype(part), float>);
    CHECK(whole == 5 && std::clamp(9 * one, 0, 5) == 5 && std::size(list) == 4);
#endif
#if __cplusplus >= 202002L
    CHECK(std::popcount(7u * one) == 3 && std::bit_ceil(5u * one) == 8);
#endif
#if __cplusplus >= 202002L && (!defined __CUDACC_RTC__ || CCCL_VERSION >= 2005000)
    static_assert(std::integral<int> && !std::floating_point<int>);
    std::nth_element(list.begin(), list.begin() + 2, list.end());
    CHECK(list[2] == 3);
    std::sort(list.begin(), list.end(), std::greater<>());
    CHECK(list == std::array<int, 4>{4, 3, 1, 1} && std::span<int>(list).back() == 1);
    std::move(list.begin() + 1, list.end(), list.begin());
    CHECK(std::accumulate(list.begin(), list.end(), 0) == 6 && std::gcd(12 * one, 18) == 6);
    CHECK(std::optional<int>(one).value_or(2) == 1);
#endif
}
