// No scalar, bound or second operand passes through a type that does not hold it. Long doubles hold them all.
#include <algorithm>
#include <limits>

#include "support/testing.h"

namespace {

constexpr int64_t above_doubles = (int64_t{1} << 53) + 1;

/// Numbers around each type's ends and its last whole number, as far as the dtype holds them or their neighbours.
AnyTensor<> landmarks(DType dtype) {
  std::vector<long double> numbers{0, 0.5, 0.7L, 0.7F, 1e-30L, 1e30L, 1e300L, inf};
  for (const int bits : {0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64}) {
    for (const int step : {-1, 0, 1, 25}) numbers.push_back(std::ldexp(1.0L, bits) + step);
  }
  const bool is_whole = dtype < DType::Float16;
  const long double beyond =
      dtype == DType::Bool ? 2
                           : std::ldexp(1.0L, static_cast<int>(8 * size_of(dtype)) - (dtype < DType::UInt8 ? 1 : 0));
  const long double least = dtype > DType::Bool && dtype < DType::UInt8 ? -beyond : 0;
  std::vector<long double> held;
  for (const long double number : numbers) {
    for (const long double either : {number, -number}) {
      if (!is_whole || (either == std::trunc(either) && either >= least && either < beyond)) held.push_back(either);
    }
  }
  std::ranges::sort(held);
  return host_tensor(Values(held.begin(), held.end()), {std::ssize(held)}, dtype);
}

template <class Test>
Values table(const Values& rows, const Values& columns, const Test& test) {
  Values results;
  for (const Wide row : rows) {
    for (const Wide column : columns) results.emplace_back(test(row.real(), column.real()));
  }
  return results;
}

const std::vector<DType> some_dtypes{DType::Bool,   DType::Int16,   DType::Int32,   DType::Int64,
                                     DType::UInt64, DType::Float16, DType::Float32, DType::Float64};

}  // namespace

HOST_TEST("the half types have their numeric limits") {
  using HalfLimits = std::numeric_limits<Half>;
  using BrainLimits = std::numeric_limits<const BFloat16>;
  static_assert(HalfLimits::is_specialized && HalfLimits::digits == 11 && BrainLimits::digits == 8 &&
                HalfLimits::max().bits == 0x7bff);
  const auto all_of = []<class Limits>(Limits) {
    return Values{float{Limits::lowest()},     float{Limits::max()},       float{Limits::min()},
                  float{Limits::denorm_min()}, float{Limits::epsilon()},   float{Limits::round_error()},
                  float{Limits::infinity()},   float{Limits::quiet_NaN()}, float{Limits::signaling_NaN()}};
  };
  CHECK(all_of(HalfLimits{}) == Values{-65504, 65504, 0x1p-14, 0x1p-24, 0x1p-10, 0.5, inf, not_a_number, not_a_number});
  CHECK(all_of(BrainLimits{}) ==
        Values{-0x1.fep127, 0x1.fep127, 0x1p-126, 0x1p-133, 0x1p-7, 0.5, inf, not_a_number, not_a_number});
}

DEVICE_TEST("tensors of any two types compare and search by their true values") {
  for (const DType first : some_dtypes) {
    for (const DType second : some_dtypes) {
      INFO(first, " and ", second);
      const auto a = landmarks(first).to(D{});
      const auto b = landmarks(second).to(D{});
      const Values rows = values(a);
      const Values columns = values(b);
      const auto [less, same] = eval(lazy(a.unsqueeze(1)) < b, lazy(a.unsqueeze(1)) == b);
      CHECK(values(less) == table(rows, columns, std::less{}));
      CHECK(values(same) == table(rows, columns, std::equal_to{}));
      Values below;
      Values not_above;
      for (const Wide value : columns) {
        below.emplace_back(std::ranges::count_if(rows, [&](Wide row) { return row.real() < value.real(); }));
        not_above.emplace_back(std::ranges::count_if(rows, [&](Wide row) { return row.real() <= value.real(); }));
      }
      CHECK(values(searchsorted(a, b)) == below);
      CHECK(values(searchsorted(a, b, {.right = true})) == not_above);
    }
  }
  const auto ascending = arange<uint64_t>(uint64_t{1} << 62, (uint64_t{1} << 62) + 100, D{});
  CHECK(searchsorted(ascending, tensor<int64_t>({(int64_t{1} << 62) + 25}, D{})).item() == 25);
  CHECK(searchsorted(ascending, tensor<double>({not_a_number}, D{})).item() == 100);
}

DEVICE_TEST("a scalar that a tensor's type lacks compares by its true value") {
  for (const DType dtype : some_dtypes) {
    CAPTURE(dtype);
    const auto x = landmarks(dtype).to(D{});
    const Values elements = values(x);
    const auto check = [&](auto number) {
      CAPTURE(number);
      const Values own{static_cast<long double>(number)};
      CHECK(values(x < number) == table(elements, own, std::less{}));
      CHECK(values(number == x) == table(elements, own, std::equal_to{}));
      CHECK(searchsorted(x, number).item() ==
            std::ranges::count_if(elements, [&](Wide element) { return element.real() < own[0].real(); }));
    };
    for (const int64_t number :
         {int64_t{-1}, int64_t{2049}, int64_t{16777217}, above_doubles, std::numeric_limits<int64_t>::max()})
      check(number);
    check(std::numeric_limits<uint64_t>::max());
    for (const double number : {1e-60, 0x1p63, 0x1p64, -1e300}) check(number);
    if (dtype < DType::Float16) check(16777216.5);
  }
  CHECK((tensor<float>(0.7, D{}) == 0.7).item());  // the nearest float
  CHECK(searchsorted(tensor<float>({0.7}, D{}), 0.7).item() == 0);
}

DEVICE_TEST("integers keep their digits in distances, means and variances") {
  const auto x = arange<int64_t>(int64_t{1} << 62, (int64_t{1} << 62) + 3, D{});
  CHECK(var(x).item() == 1);
  CHECK(mean(stack({x[1], -x[0]})).item() == 0.5);
  CHECK(dist(x, cast<uint64_t>(x) + 2, {.p = 1}).item() == 6);
  CHECK(dist(tensor<int>({16777217}, D{}), tensor<float>({16777216}, D{})).item() == 1);
  CHECK(values(isclose(x, x[0], {.rtol = 0, .atol = 1})) == Values{1, 1, 0});
  CHECK(values(isclose(x, 0x1p62, {.rtol = 0, .atol = 0})) == Values{1, 0, 0});
  CHECK((tensor<int>(70000, D{}) + tensor<Half>(-65504, D{})).item() == 4496);
}

DEVICE_TEST("arithmetic keeps a scalar that is beyond a float's range") {
  const auto x = tensor<float>({0, 1e-30}, D{});
  CHECK(allclose(x * 1e50, tensor<float>({0, 1e20}, D{})));
  CHECK(allclose(x / 1e-50, tensor<float>({0, 1e20}, D{})));
  CHECK(sum(lazy(x) * 1e50).item() == doctest::Approx(1e20));
  const auto square = x.expand({2, 2});
  CHECK(addmm(square, square, eye<float>(2, D{}), {.beta = 0, .alpha = 1e50}).at({0, 1}) == doctest::Approx(1e20));
  CHECK(index_add(zeros_like(x), 0, tensor<int>({0, 1}, D{}), x, {.alpha = 1e50}).at({1}) == doctest::Approx(1e20));
}

DEVICE_TEST("functions do not overflow on the way to a result that fits") {
  using Complex = std::complex<double>;
  CHECK(norm(full<double>({4}, 1e-300, D{}), {.p = 0.001}).item() == doctest::Approx(1.14813069527e302).epsilon(1e-9));
  CHECK(norm(full<double>({4}, 1e300, D{}), {.p = -0.001}).item() * 1.14813069527e302 ==
        doctest::Approx(1).epsilon(1e-9));
  CHECK(std::log(norm(tensor<double>({1e-300, 1e100}, D{}), {.p = 0.002}).item()) ==
        doctest::Approx(500 * std::log(std::pow(1e-300, 0.002) + std::pow(1e100, 0.002))));
  CHECK(pow(tensor<Complex>(Complex(0, inf), D{}), 1).item() == Complex(0, inf));
  CHECK(pow(tensor<Complex>(Complex(1e200, 0), D{}), 3).item() == Complex(inf, 0));
  CHECK((2 * tensor<Complex>(Complex(inf, 1), D{})).item() == Complex(inf, 2));
  const auto large = tensor<Complex>(Complex(1.5e308, 1.5e308), D{});
  CHECK((large / large).item() == Complex(1, 0));
  CHECK(lerp(tensor<float>(-3e38, D{}), tensor<float>(3e38, D{}), 0.5).item() == 0);
  CHECK(equal(pow(2.0, arange<double>(54, D{})), 1 << arange<int64_t>(54, D{})));
  CHECK(equal(pow(3.0, arange<float>(16, D{})), pow(3, arange<int64_t>(16, D{}))));
}

DEVICE_TEST("ramps reach their ends, or say that the type does not hold them") {
  using Limits = std::numeric_limits<int64_t>;
  CHECK(linspace<int64_t>(0, above_doubles, 2, D{}).to_vector() == std::vector<int64_t>{0, above_doubles});
  CHECK(linspace<int64_t>(Limits::min(), Limits::max(), 3, D{}).to_vector() ==
        std::vector<int64_t>{Limits::min(), 0, Limits::max()});
  CHECK(values(linspace<uint64_t>(UINT64_MAX, 0, 4, D{})) ==
        Values{0x1p64L - 1, (0x1p64L - 1) / 3 * 2, (0x1p64L - 1) / 3, 0});
  CHECK(values(linspace<int>(5, -5, 4, D{})) == Values{5, 1, -1, -5});
  CHECK(linspace<int>(0, 2, 99, D{}).at({49}) == 1);
  CHECK(values(linspace<double>(-1.5e308, 1.5e308, 2, D{})) == Values{-1.5e308, 1.5e308});
  CHECK(values(arange<double>(-0x1.8p1023, 0x1.8p1023, 0x1p1023, D{})) == Values{-0x1.8p1023, -0x1p1022, 0x1p1022});
  CHECK(values(arange<double>(0, 1e-300, 1e300, D{})) == Values{0});
  CHECK(equal(logspace<int64_t>(0, 12, 13, 2, D{}), 1 << arange<int64_t>(13, D{})));
  CHECK(equal(logspace<int64_t>(0, 39, 40, 3, D{}), pow(3, arange<int64_t>(40, D{}))));
  CHECK(values(logspace<int>(0, 1, 3, 49, D{})) == Values{1, 7, 49});
  CHECK(values(logspace<double>(0, 3, 4, D{})) == Values{1, 10, 100, 1000});
  CHECK_FAILS(linspace<uint8_t>(0, 300, 4, D{}), ValueError, "300 does not fit in uint8");
  CHECK_FAILS(linspace<int>(0, inf, 3, D{}), ValueError, "finite");
  CHECK_FAILS(linspace<float>(0, 1e39, 3, D{}), ValueError, "does not fit in float32");
  CHECK_FAILS(arange<Half>(70000, D{}), ValueError, "does not fit in float16");
  CHECK_FAILS(logspace<int>(0, 10, 3, D{}), ValueError, "does not fit in int32");
}

DEVICE_TEST("a histogram compares samples and edges by their true values") {
  CHECK(values(histogram(tensor<float>({0.7}, D{}), tensor<double>({0, 0.7, 1}, D{})).hist) == Values{1, 0});
  const auto edges = arange<int64_t>(int64_t{1} << 62, (int64_t{1} << 62) + 5, 2, D{});
  CHECK(values(histogram(edges + 1, edges, {.density = true}).hist) == Values{0.25, 0.25});
  CHECK(sum(histogram(tensor<int64_t>({-above_doubles, above_doubles}, D{}), 3).hist).item() == 2);
  CHECK(histogram(zeros<float>({2}, D{}), 1, tensor<double>({1e8 + 1, -1e8}, D{})).hist.item() == 1);
  CHECK_FAILS(histogram(full<float>({3}, 1e8, D{}), 4, {.density = true}), ValueError, "too narrow");
  CHECK_FAILS(histogram(edges, tensor<int>({0, 0, 1}, D{}), {.density = true}), ValueError, "equal edges");
  CHECK_FAILS(histogram(zeros<float>({2}, D{}), 4, {.range = Interval{0, 1e39}}), ValueError, "does not fit");
}

DEVICE_TEST("index_add sums as sum does, with the target's old value") {
  for (const int64_t repeats : {1, 70}) {
    for (const int64_t width : {1, 5}) {
      // The large terms cancel only across the pieces of a long run.
      const auto terms = cat({full<double>({1}, 1e16), ones<double>({repeats}), full<double>({1}, -1e16)}).to(D{});
      const auto source = terms.unsqueeze(1).expand({-1, width}).contiguous();
      const auto slots = zeros<int>({repeats + 2}, D{});
      const Values expected(width, repeats);
      CHECK(values(index_add(zeros<double>({1, width}, D{}), 0, slots, source)) == expected);
      CHECK(values(index_add(zeros<float>({1, width}, D{}), 0, slots, source)) == expected);
      CHECK(values(index_add(zeros<double>({width, 1}, D{}), 1, slots, source.transpose(0, 1))) == expected);
      const Slice rest{.start = 1};
      CHECK(values(index_add(full<double>({1, width}, 1e16, D{}), 0, slots[rest], source[rest])) == expected);
      CHECK(values(index_add(full<float>({1, width}, 1e8, D{}), 0, slots[rest],
                             cast<float>(clamp(source[rest], -1e8, 1e8)))) == expected);
    }
  }
}

DEVICE_TEST("positive draws do not round to 0") {
  Generator generator{18};
  CHECK(amin(exponential<Half>(1, {1 << 26}, generator, D{})).item() > 0);
  CHECK(amin(exponential<float>(1e44, {1000}, generator, D{})).item() > 0);
  CHECK(amin(log_normal<Half>(-20, 1, {1000}, generator, D{})).item() > 0);
}

DEVICE_TEST("repeated entries of a sparse tensor are added before they are scaled") {
  const auto s = sparse_coo(tensor<int64_t>({{0, 0}}, D{}), tensor<Half>({400, -399}, D{}), {1});
  CHECK(values((s * 200).to_dense()) == Values{200});
  CHECK(values((s / 0x1p-8).to_dense()) == Values{256});
  CHECK(values((s * tensor<Half>({inf}, D{})).to_dense()) == Values{inf});
  const int64_t side = int64_t{1} << 33;
  CHECK_FAILS(sparse_coo(zeros<int64_t>({2, 1}, D{}), ones<float>({1}, D{}), {side, side}), ShapeError,
              "limit of 2^63 - 1 elements");
}
