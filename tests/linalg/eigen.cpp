#include <numbers>

#include "hard_matrices.h"

namespace {

/// The Hermitian matrix that one triangle stands for.
Matrix mirrored(Matrix matrix, Triangle triangle) {
  if (triangle == Triangle::Upper) matrix = matrix.adjoint();
  for (int64_t row = 0; row < matrix.rows; ++row) {
    matrix(row, row) = matrix(row, row).real();
    for (int64_t column = 0; column < row; ++column) matrix(column, row) = std::conj(matrix(row, column));
  }
  return matrix;
}

}  // namespace

DEVICE_TEST("eigh gives ascending values and orthonormal vectors that rebuild the matrix") {
  Draw draw(16);
  for (int round = 0; round < 96; ++round) {
    const DType dtype = solvable_dtypes[round % solvable_dtypes.size()];
    const Shape batch = draw.one_of(batch_pairs).first;
    const auto order = draw.one_of<int64_t>({0, 1, 2, 3, 9, 32, 33, 70});
    const Triangle triangle = draw.integer(0, 1) == 0 ? Triangle::Lower : Triangle::Upper;
    const auto a = draw_matrices(draw, batch, order, order, dtype);
    INFO(dtype, a.shape(), a.strides());
    const Values input = values(a);
    const auto device_a = mirror<D>(a);
    const auto [eigenvalues, eigenvectors] = eigh(device_a, {.triangle = triangle, .check = round % 3 != 0});
    REQUIRE(values(device_a) == input);
    REQUIRE(eigenvectors.is_contiguous());
    const auto matrices = matrices_of(a, batch);
    const auto spectra = matrices_of(eigenvalues.unsqueeze(-1), batch);
    const auto bases = matrices_of(eigenvectors, batch);
    const double tolerance = 10 * epsilon(dtype) * static_cast<double>(order);
    for (size_t index = 0; index < matrices.size(); ++index) {
      REQUIRE(std::ranges::is_sorted(spectra[index].entries, {}, [](Wide value) { return value.real(); }));
      Matrix diagonal{order, order};
      for (int64_t row = 0; row < order; ++row) diagonal(row, row) = spectra[index](row, 0);
      REQUIRE(distance(bases[index].adjoint() * bases[index], Matrix::identity(order)) <= tolerance);
      REQUIRE(distance(bases[index] * diagonal * bases[index].adjoint(), mirrored(matrices[index], triangle)) <=
              tolerance);
    }
  }
}

DEVICE_TEST("eigh at extreme scales, and on a large batch") {
  for (const double scale : {1e38, 1.0, 1e-37, 0.0}) {
    const auto a = tensor<float>({{2 * scale, scale}, {scale, 2 * scale}}, D{});
    CHECK(distance(values(eigh(a).values), {scale, 3 * scale}) <= 1e-6 * scale);
  }
  const auto many = arange<double>(70000, D{}).view({-1, 1, 1}) * tensor<double>({{2, 1}, {1, 2}}, D{});
  CHECK(distance(values(eigh(many).values[-1]), {69999, 3 * 69999}) < 1e-9);
}

DEVICE_TEST("eigh reads one triangle, and refuses what is not finite there") {
  const auto a = tensor<double>({{{2, not_a_number}, {0, 1}}, {{inf, 1}, {1, 2}}}, D{});
  CHECK(values(eigh(a[0]).values) == Values{1, 2});
  CHECK_FAILS(eigh(a[0], {.triangle = Triangle::Upper}), LinalgError, "eigh: a contains NaN or infinity");
  CHECK(failing_matrix([&] { (void)eigh(a); }) == 1);
  const auto [eigenvalues, eigenvectors] = eigh(a, {.check = false});
  CHECK(values(eigenvalues) == Values{1, 2, not_a_number, not_a_number});
  CHECK(values(eigenvectors[1]) == Values(4, Wide{not_a_number}));
  CHECK_FAILS(eigh(a.narrow(1, 0, 1)), ShapeError, "eigh: the matrix must be square");
}

DATA_TEST("the principal components of the handwritten digits") {
  const auto x = cast<double>(load_npy(data_file("dense/digits_x.npy"))).to(D{});
  const auto centred = x - mean(x, {.dims = {0}});
  const auto variances = eigh(matmul(centred.transpose(0, 1), centred) / 1796).values;
  CHECK(distance(values(variances.narrow(0, -3, 3)), {141.7884390923, 163.7177468817, 179.0069300980}) < 1e-9);
}

DEVICE_TEST("eigh and eigvalsh on hard matrices") {
  Draw draw(73);
  for (const HardSize size : hard_sizes()) {
    INFO(size.dtype, " of order ", size.order);
    const HardSet<D> set(draw, size, Form::Hermitian, true);
    const auto [eigenvalues, eigenvectors] = eigh(set.tensor);
    const auto spectra = set.of(eigenvalues);
    const auto bases = set.of(eigenvectors);
    const auto alone = set.of(eigvalsh(set.tensor));
    for (size_t kind = 0; kind < spectra.size(); ++kind) {
      CAPTURE(kind);
      const Matrix a = mirrored(set.matrices[kind], Triangle::Lower);
      REQUIRE(std::ranges::is_sorted(spectra[kind].entries, {}, [](Wide value) { return value.real(); }));
      set.check_orthonormal(bases[kind]);
      set.check_product({a, bases[kind]}, {bases[kind], diagonal_matrix(spectra[kind], a.rows, a.rows)}, a.norm());
      set.check_small(alone[kind] - spectra[kind], a.norm());
    }
  }
}

DEVICE_TEST("eig on hard matrices") {
  Draw draw(74);
  for (const DType dtype : solvable_dtypes) {
    for (const int64_t order : {1, 2, 3, 4, 5, 7, 12, 13, 40}) {
      INFO(dtype, " of order ", order);
      const HardSet<D> set(draw, {order, dtype}, Form::General, true);
      const auto [eigenvalues, eigenvectors] = eig(set.tensor);
      const auto spectra = set.of(eigenvalues);
      const auto bases = set.of(eigenvectors);
      const auto alone = set.of(eigvals(set.tensor));
      for (size_t kind = 0; kind < spectra.size(); ++kind) {
        CAPTURE(kind);
        const Matrix& a = set.matrices[kind];
        set.check_product({a, bases[kind]}, {bases[kind], diagonal_matrix(spectra[kind], order, order)},
                          a.norm() * bases[kind].norm());
        set.check_small(band(bases[kind].adjoint() * bases[kind], 0, 0) - Matrix::identity(order), bases[kind].norm());
        Matrix excess{1, 1};
        for (int64_t index = 0; index < order; ++index) excess(0, 0) += alone[kind](index, 0) - a(index, index);
        set.check_small(excess, a.norm() * std::sqrt(order));
      }
    }
  }
}

DEVICE_TEST("eig of a real matrix gives exact conjugate pairs, and refuses what is not finite") {
  const auto a = tensor<double>({{{0, -2, 0}, {2, 0, 0}, {0, 0, 5}}, {{1, 0, 0}, {0, inf, 0}, {0, 0, 1}}}, D{});
  const Tensor<std::complex<double>, D> spectrum = eigvals(a[0]);
  CHECK(distance(values(sorted(imag(spectrum))), {-2, 0, 2}) < 1e-15);
  CHECK(values(sorted(imag(spectrum))) == values(sorted(-imag(spectrum))));
  CHECK(failing_matrix([&] { (void)eig(a); }) == 1);
  CHECK(values(real(eig(a, {.check = false}).values[1])) == Values(3, Wide{not_a_number}));
  CHECK(eig(empty<float>({2, 0, 0}, D{})).vectors.shape() == Shape{2, 0, 0});
  CHECK(eigvalsh(empty<float>({0, 3, 3}, D{})).shape() == Shape{0, 3});
}

DEVICE_TEST("eig of every matrix of order 3 with the entries -1, 0 and 1") {
  // They include the defective ones, and the cycles on which plain shifts stall.
  Values entries;
  for (int number = 0; number < 19683; ++number) {
    for (int digit = 0, rest = number; digit < 9; ++digit, rest /= 3) entries.emplace_back(rest % 3 - 1);
  }
  for (const DType dtype : solvable_dtypes) {
    CAPTURE(dtype);
    const AnyTensor<> a = host_tensor(entries, {19683, 3, 3}, dtype);
    const auto [eigenvalues, eigenvectors] = eig(a.to(D{}));
    const auto spectra = cast<std::complex<double>>(eigenvalues).to(Cpu{});
    const auto bases = cast<std::complex<double>>(eigenvectors).to(Cpu{});
    const auto largest = [](const AnyTensor<>& x) { return cast<double>(amax(abs(x))).item(); };
    CHECK(largest(matmul(a, bases) - bases * spectra.unsqueeze(1)) < 32 * epsilon(dtype));
    CHECK(largest(norm(bases, {.dims = {1}}) - 1) < 4 * epsilon(dtype));
    CHECK(largest(prod(spectra, {.dims = {1}}) - det(cast<std::complex<double>>(a))) < 100 * epsilon(dtype));
    if (dtype >= DType::Complex64) continue;
    const auto starts_pair = (imag(spectra) > 0).narrow(1, 0, 2);
    const auto both = cat({spectra.unsqueeze(1), bases}, {.dim = 1});
    CHECK(all(both.narrow(2, 1, 2) == conj(both.narrow(2, 0, 2)) || !starts_pair.unsqueeze(1)).item());
    CHECK(all(imag(bases) == 0 || (imag(spectra) != 0).unsqueeze(1)).item());
  }
}

DEVICE_TEST("eig reads a triangular matrix's values off, and balances a badly scaled one") {
  for (const int64_t order : {6, 11, 30}) {
    CAPTURE(order);
    const auto jordan = eye<float>(order, D{}) * 3 + tril(ones<float>({order, order}, D{}), {-1});
    CHECK(values(eigvals(roll(jordan, {2, 2}, {.dims = {0, 1}}))) == Values(order, 3));

    const auto place = arange<double>(order, D{});
    const auto second_difference = cast<double>(abs(place.unsqueeze(1) - place) == 1);
    const auto scales = pow(1e6, place % 3);
    const auto exact = 2 * cos((order - place) * (std::numbers::pi / static_cast<double>(order + 1)));
    const auto found = eigvals(cast<float>(second_difference * scales / scales.unsqueeze(1)));
    CHECK(distance(values(sorted(real(found))), values(exact)) < 1e-5);
  }
}
