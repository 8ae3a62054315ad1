// The methods that rest on products, on matrices that their guards must accept or refuse. Either way the result is held
// to the stable method's errors. With checks off, qr and the solvers take that method.
#include "support/matrix.h"

namespace {

using Host = AnyTensor<>;

Host adjoint(const Host& x) { return conj(x).mT(); }
double frobenius(const Host& x) { return cast<double>(norm(x)).item(); }

template <class D>
Host wide(const AnyTensor<D>& x) {
  return cast(x.to(Cpu{}), promote(x.dtype(), DType::Float64));
}

Host draws(int64_t rows, int64_t columns, DType dtype, Generator& generator) {
  if (dtype >= DType::Complex64) return randn<std::complex<double>>({rows, columns}, generator);
  return randn<double>({rows, columns}, generator);
}

/// In double precision, with random singular vectors.
Host with_values(int64_t rows, int64_t columns, const Tensor<double>& values, DType dtype, Generator& generator) {
  const auto basis = [&](int64_t height) {
    return qr(draws(height, values.numel(), dtype, generator), {.check = false}).q;
  };
  return matmul(basis(rows) * values, adjoint(basis(columns)));
}

Host with_condition(int64_t rows, int64_t columns, double condition, DType dtype, Generator& generator) {
  return with_values(rows, columns, logspace<double>(0, -std::log10(condition), std::min(rows, columns)), dtype,
                     generator);
}

Tensor<double> hilbert(int64_t rows, int64_t columns) {
  return 1 / (arange<double>(rows).unsqueeze(1) + arange<double>(columns) + 1);
}

/// No entry of its diagonal shows how near to singular it is.
Tensor<double> kahan(int64_t rows, int64_t columns) {
  const auto upper = eye<double>(rows, columns) - triu(ones<double>({rows, columns}), {1}) * std::cos(1.2);
  return upper * pow(std::sin(1.2), arange<double>(rows).unsqueeze(1));
}

/// Conditions from 1 to 1 / epsilon, and the well-known hard cases.
std::vector<Host> hard_cases(int64_t rows, int64_t columns, DType dtype, Generator& generator) {
  std::vector<Host> cases{hilbert(rows, columns), kahan(rows, columns)};
  for (int digits = 0; std::pow(10, digits) * epsilon(dtype) < 10; ++digits)
    cases.push_back(with_condition(rows, columns, std::pow(10, digits), dtype, generator));
  const Host random = draws(rows, columns, dtype, generator);
  cases.insert(cases.end(), {random * logspace<double>(-12, 12, columns),
                             random * logspace<double>(-12, 12, rows).unsqueeze(1), random + 100});
  for (Host& a : cases) a = cast(a, dtype);
  if (under_compute_sanitizer()) cases = {cases[0], cases[3], cases.back()};  // there, all would take many minutes
  return cases;
}

void require_orthonormal(const Host& q, DType dtype) {
  REQUIRE(frobenius(matmul(adjoint(q), q) - eye<double>(q.size(1))) <=
          4 * epsilon(dtype) * static_cast<double>(q.size(1)));
}

/// The CPU tries products for qr and svd only in the first.
const std::vector<std::pair<int64_t, int64_t>> shapes{{27000, 20}, {600, 70}, {130, 130}, {70, 150}};

}  // namespace

DEVICE_TEST("qr is as accurate at any condition") {
  Generator generator{100};
  for (const DType dtype : solvable_dtypes) {
    for (const auto& [rows, columns] : shapes) {
      for (int index = 0; const Host& a : hard_cases(rows, columns, dtype, generator)) {
        ++index;
        INFO(dtype, a.shape(), " case ", index);
        const auto [q, r] = qr(a.to(D{}));
        require_orthonormal(wide(q), dtype);
        REQUIRE(equal(r, triu(r)));
        // Each column has its own scale.
        const Host errors = norm(matmul(wide(q), wide(r)) - a, {.dims = {0}}) / norm(wide(a), {.dims = {0}});
        REQUIRE(cast<double>(amax(errors)).item() <= 32 * epsilon(dtype));
      }
    }
  }
}

DEVICE_TEST("qr has the signs of Householder's reflections") {
  Generator generator{101};
  for (const DType dtype : solvable_dtypes) {
    for (const auto& [rows, columns] : shapes) {
      const Host random = draws(rows, columns, dtype, generator);
      const auto identity = eye<double>(rows, columns);
      // Nothing is reflected where all below a head is 0, and a head of 0 counts as positive.
      for (int index = 0;
           const Host& given : std::vector<Host>{random, random + identity * 100, triu(random) + identity * 100,
                                                 -identity, identity.flip(0), stack({random, -random})}) {
        ++index;
        INFO(dtype, given.shape(), " case ", index);
        const AnyTensor<D> a = cast(given, dtype).to(D{});
        const Host stable = wide(qr(a, {.check = false}).r);
        REQUIRE(frobenius(wide(qr(a).r) - stable) <= 1000 * epsilon(dtype) * frobenius(stable));
        REQUIRE(frobenius(wide(qr(a, {.mode = QrMode::R}).r) - stable) <= 1000 * epsilon(dtype) * frobenius(stable));
      }
    }
  }
}

DEVICE_TEST("svd is as accurate at any condition") {
  Generator generator{102};
  for (const DType dtype : solvable_dtypes) {
    for (const auto& [rows, columns] : shapes) {
      for (int index = 0; const Host& a : hard_cases(rows, columns, dtype, generator)) {
        ++index;
        INFO(dtype, a.shape(), " case ", index);
        const auto [u, s, vh] = svd(a.to(D{}), {.full_matrices = rows < 200});
        require_orthonormal(wide(u), dtype);
        require_orthonormal(wide(vh), dtype);
        // LAPACK's tests allow a factor of 30, and its gesdd reaches 2.4 on these.
        const double tolerance = 4 * epsilon(dtype) * static_cast<double>(columns) * frobenius(wide(a));
        REQUIRE(frobenius(matmul(wide(u) * wide(s), wide(vh).narrow(0, 0, s.numel())) - a) <= tolerance);
        REQUIRE(frobenius(wide(svdvals(a.to(D{}))) - wide(s)) <= tolerance);
      }
    }
  }
  const auto [u, s, vh] = svd(cast(draws(300, 70, DType::Float32, generator), DType::Float32).to(D{}));
  REQUIRE(u.shape() == Shape{300, 300});
  require_orthonormal(wide(u), DType::Float32);
}

DEVICE_TEST("svdvals of a graded matrix keeps its small values") {
  const auto values = logspace<float>(0, -30, 80, D{});
  CHECK(allclose(svdvals(diag(values).flip(0)), values, {.rtol = 1e-6, .atol = 0}));
}

DEVICE_TEST("lstsq is as accurate at any condition, tall, square and wide") {
  Generator generator{103};
  for (const DType dtype : solvable_dtypes) {
    auto with_small = shapes;
    with_small.insert(with_small.end(), {{100, 20}, {70, 33}, {40, 2}});
    for (const auto& [rows, columns] : with_small) {
      for (int digits = 0; std::pow(10, digits) * epsilon(dtype) < 1e-4; ++digits) {
        const double condition = std::pow(10, digits);
        INFO(dtype, rows, " by ", columns, " of condition ", condition);
        const Host a = cast(with_condition(rows, columns, condition, dtype, generator), dtype);
        // It lies in the span of the rows, and so is the shortest solution.
        const Host x =
            matmul(qr(adjoint(wide(a)), {.check = false}).q, draws(std::min(rows, columns), 2, dtype, generator));
        const auto fit = lstsq(a.to(D{}), cast(matmul(a, x), dtype).to(D{}));
        REQUIRE(fit.rank.item() == std::min(rows, columns));
        REQUIRE(frobenius(wide(fit.solution) - x) <= 16 * epsilon(dtype) * condition * frobenius(x));
      }
    }
  }
}

DEVICE_TEST("lstsq drops the few singular values below its cut-off, and no others") {
  Generator generator{104};
  constexpr int64_t order = 200;
  constexpr double cutoff = 1e-3;
  for (const DType dtype : {DType::Float32, DType::Complex64}) {
    // The last two have too many near the cut-off, and one too near to it, to do without the SVD.
    for (const std::vector<double>& small :
         std::vector<std::vector<double>>{{1.1}, {0.9}, {3, 1.02, 0.98, 0.5, 0.05}, std::vector(40, 0.5), {1.00002}}) {
      INFO(dtype, small.size(), " small values down to ", small.back());
      const Tensor<double> spectrum = linspace<double>(1, 0.1, order);
      spectrum[Slice{.start = -std::ssize(small)}].assign(tensor<double>(small) * cutoff);
      const Host a = cast(with_values(order + 3, order, spectrum, dtype, generator), dtype);
      const Host b = cast(draws(order + 3, 2, dtype, generator), dtype);
      const auto fit = lstsq(a.to(D{}), b.to(D{}), {.rcond = cutoff});
      CHECK(fit.rank.item() == matrix_rank(wide(a), {.rtol = cutoff}).item());
      const Host exact = matmul(pinv(wide(a), {.rtol = cutoff}), b);
      CHECK(frobenius(wide(fit.solution) - exact) <= 16 * epsilon(dtype) * frobenius(exact));
    }
  }

  // By default the columns are scaled first, and the solution is the shortest in their true units.
  const Tensor<double> spectrum = linspace<double>(1, 0.1, order);
  spectrum[-1].assign(1.5e-5);
  const Host a = cast(with_values(order, order, spectrum, DType::Float32, generator) * logspace<double>(0, 2, order),
                      DType::Float32);
  const Host b = cast(draws(order, 1, DType::Float32, generator), DType::Float32);
  const auto alone = lstsq(a.to(D{}), b.to(D{}));
  const auto by_svd = lstsq(stack({a, a}).to(D{}), b.to(D{}));
  CHECK(alone.rank.item() == order - 1);
  CHECK(frobenius(wide(alone.solution) - wide(by_svd.solution[1])) <= 1e-6 * frobenius(wide(alone.solution)));
}

DEVICE_TEST("lstsq of a wide matrix finds its rank with unit columns") {
  Generator generator{105};
  const auto a = randn<float>({70, 300}, generator);
  a[69].assign(a[0] + a[1] * 1e-6);
  const auto b = sum(a, {.dims = {1}}).to(D{});
  CHECK(lstsq(a.to(D{}), b).rank.item() == 69);
  a.select(1, 0).assign(eye<float>(70)[69] * 1e-20);
  CHECK(lstsq(a.to(D{}), b).rank.item() == 70);
}

DEVICE_TEST("triangular solvers see every entry of a large triangle, and none outside it") {
  constexpr int64_t order = 300;
  const auto factor = eye<double>(order, D{}) * 2;
  const auto b = eye<double>(order, D{})[-1];
  factor(0, 5).assign(inf);
  CHECK(values(cholesky_solve(b, factor)) == values(b / 4));
  CHECK(values(cholesky_solve(b, factor.mT(), {.upper = true})) == values(b / 4));
  CHECK(values(cholesky_solve(b, factor.flip(0).flip(1), {.upper = true})) == values(b / 4));
  CHECK_FAILS(cholesky_solve(b, factor, {.upper = true}), LinalgError, "cholesky_solve: a contains NaN or infinity");
  CHECK_FAILS(solve_triangular(factor.mT(), b, {}), LinalgError, "a contains NaN or infinity");
  CHECK_FAILS(cholesky_solve(b / 0, factor), LinalgError, "b contains NaN or infinity");
  factor(7, 7).assign(0);
  CHECK_FAILS(cholesky_solve(b, factor), LinalgError, "cholesky_solve: a is singular");
  CHECK_FAILS(solve_triangular(factor, b * 0, {}), LinalgError, "a is singular");
}

GPU_TEST("solve and inv of a large matrix are as accurate without pivoting, or pivot") {
  constexpr int64_t order = 2051;
  Generator generator{106};
  const auto identity = eye<double>(order, Cuda{});
  const auto scales = logspace<double>(-9, 9, order, Cuda{});
  for (const DType dtype : solvable_dtypes) {
    const AnyTensor<Cuda> random = draws(order, order, dtype, generator).to(Cuda{});
    const AnyTensor<Cuda> b = cast(draws(order, 2, dtype, generator), dtype).to(Cuda{});
    const auto wilkinson = identity - tril(ones_like(identity), {-1});
    wilkinson.select(1, -1).assign(1);
    for (int index = 0; const AnyTensor<Cuda>& given :
                        std::vector<AnyTensor<Cuda>>{random, random + 100, random + identity * order,
                                                     random * scales * scales.flip(0).unsqueeze(1), wilkinson}) {
      ++index;
      INFO(dtype, " case ", index);
      const AnyTensor<Cuda> a = cast(given, dtype);
      const auto exact = [&](const AnyTensor<Cuda>& x) { return cast(x, promote(dtype, DType::Float64)); };
      const auto require_solves = [&](const AnyTensor<Cuda>& x, const AnyTensor<Cuda>& right) {
        const AnyTensor<Cuda> bound = amax(matmul(abs(exact(a)), abs(exact(x))), {.dims = {1}, .keepdim = true});
        REQUIRE(cast<double>(amax(abs(matmul(exact(a), exact(x)) - right) / bound)).item() <= 100 * epsilon(dtype));
      };
      require_solves(solve(a, b), b);
      require_solves(inv(a), identity);
    }
    // Exact zeros stay exact, and a singular matrix is refused though the system has solutions.
    const AnyTensor<Cuda> permutation = cast(roll(identity, {5}, {.dims = {0}}), dtype);
    CHECK(equal(inv(permutation), permutation.mT()));
    const AnyTensor<Cuda> singular = cast(random, dtype).clone();
    singular[-1].assign(singular[0] * 2);
    CHECK_FAILS(solve(singular, singular.narrow(1, 0, 1)), LinalgError, "solve: a is singular");
    singular(3, 4).assign(inf);
    CHECK_FAILS(solve(singular, b), LinalgError, "solve: a contains NaN or infinity");
    CHECK_FAILS(solve(cast(random, dtype), b / 0), LinalgError, "solve: b contains NaN or infinity");
  }
}

DEVICE_TEST("pinv of large floats is the SVD's, whatever their condition and the cut-off") {
  Generator generator{109};
  for (const DType dtype : {DType::Float32, DType::Complex64}) {
    for (const auto& [rows, columns] : {std::pair{301, 70}, {45, 200}}) {
      for (const double condition : {1.0, 300.0, 3e4}) {
        INFO(dtype, " ", rows, " rows, condition ", condition);
        const auto draw = [&] { return cast(with_condition(rows, columns, condition, dtype, generator), dtype); };
        const Host a = stack({draw(), draw() * 1e30});
        const auto check = [&](const RankOptions& options, double slack) {
          const Host found = wide(pinv(a.to(D{}), options));
          const Host exact = pinv(wide(a), options);
          for (const int index : {0, 1})
            CHECK(frobenius(found[index] - exact[index]) <= slack * epsilon(dtype) * frobenius(exact[index]));
        };
        check({}, condition < 1000 ? 1 : 16 * condition);
        if (condition != 300) continue;
        check({.rtol = 0.01}, 16 * condition);
        check({.atol = 0.01}, 16 * condition);
      }
    }
  }
  const auto twice = repeat(eye<float>(40, D{}), {4, 2});
  CHECK(allclose(pinv(twice), twice.mT() / 8, {.atol = 1e-6}));
}
