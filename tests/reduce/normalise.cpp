#include "support/lines.h"

static_assert(std::same_as<decltype(rms_norm(Tensor<Half>{}, Tensor<float>{})), Tensor<Half>>);

namespace {

/// Each row over its root mean square, after centring it if there is a bias.
Values normalised(const AnyTensor<>& x, const Values& weight, const Values* bias, double eps) {
  Values results;
  for (Values& row : lines_of(x, {x.ndim() - 1})) {
    const auto count = static_cast<long double>(row.size());
    const Wide centre = bias != nullptr ? total_of(row) / count : 0;
    long double squares = 0;
    for (Wide& value : row) squares += std::norm(value -= centre);
    for (size_t column = 0; column < row.size(); ++column) {
      results.push_back(row[column] / std::sqrt(squares / count + eps) * weight[column] +
                        (bias != nullptr ? (*bias)[column] : 0));
    }
  }
  return results;
}

}  // namespace

DEVICE_TEST("layer_norm and rms_norm for any strides, lengths and dtypes") {
  Draw draw(175);
  const std::vector<Shape> shapes{{1000, 3}, {5, 7, 64}, {33, 768}, {9, 1001}, {2, 40000}, {300000}, {70, 1}};
  for (int round = 0; round < 14; ++round) {
    const Shape& shape = shapes[round % shapes.size()];
    const DType dtype = inexact_dtypes[round % 4];
    const Values drawn = draw.values(shape.numel(), dtype);
    const AnyTensor<> x = round < 7 ? host_tensor(drawn, shape, dtype) : draw.strided(drawn, shape, dtype);
    const AnyTensor<> weight = host_tensor(draw.fractions(shape[-1], dtype), {shape[-1]}, dtype);
    const AnyTensor<> bias = host_tensor(draw.fractions(shape[-1], dtype), {shape[-1]}, DType::Float32);
    INFO(dtype, shape, x.strides());
    const Values biases = values(bias);
    const auto found = layer_norm(mirror<D>(x), mirror<D>(weight), mirror<D>(bias), {.eps = 1});
    CHECK(found.dtype() == dtype);
    const double tolerance = epsilon(dtype) + 16 * epsilon(promote(dtype, DType::Float32));
    CHECK(relative_distance(values(found), normalised(x, values(weight), &biases, 1), 1) <= tolerance);
    CHECK(relative_distance(values(rms_norm(mirror<D>(x), mirror<D>(weight))),
                            normalised(x, values(weight), nullptr, 1e-6), 1) <= tolerance);
  }
}

DEVICE_TEST("layer_norm and rms_norm at the ends of the range, and of bad arguments") {
  const auto one = ones<float>({2}, D{});
  const auto zero = zeros<float>({2}, D{});
  const auto x = tensor<float>({{3e38, -3e38}, {-1e25, 1e25}, {0x1p-140, -0x1p-140}}, D{});
  CHECK(distance(values(layer_norm(x, one, zero)), {1, -1, -1, 1, 0, 0}) < 1e-6);
  CHECK(distance(values(layer_norm(x, one, zero, {.eps = 0})), {1, -1, -1, 1, 1, -1}) < 1e-6);
  CHECK(distance(values(rms_norm(lazy(x), one, {.eps = 0})), {1, -1, -1, 1, 1, -1}) < 1e-6);
  CHECK(values(layer_norm(tensor<float>({1e30, 1e30}, D{}), one, one)) == Values{1, 1});
  CHECK(layer_norm(empty<float>({0, 2}, D{}), one, zero).shape() == Shape{0, 2});
  CHECK(rms_norm(empty<float>({2, 0}, D{}), empty<float>({0}, D{})).shape() == Shape{2, 0});
  CHECK_FAILS(layer_norm(x, one, x), ShapeError, "the bias must have only the last dimension of [3, 2]");
  CHECK_FAILS(rms_norm(x, one, {.eps = -1}), ValueError, "eps must be 0 or more");
  CHECK_FAILS(rms_norm(AnyTensor<D>(ones<int>({2}, D{})), one), DTypeError, "must be Floating");
}
