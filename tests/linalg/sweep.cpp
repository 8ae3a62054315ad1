// Every factorisation on LAPACK's kinds of test matrix, alone and in batches, judged by residuals in double precision.
// A few orders run by default. WICK_SWEEP_ORDERS lists others, with spaces between them.
#include <atomic>
#include <format>
#include <functional>
#include <mutex>
#include <optional>
#include <sstream>
#include <thread>

#include "support/testing.h"

namespace {

using Host = AnyTensor<>;

enum class Rank : uint8_t { Full, Deficient, Either };

/// A matrix whose largest entry or whose norm is about 1, and the power of two that it is given with.
struct Sample {
  std::string kind;
  Host matrix;
  Rank rank;
  int exponent = 0;
  std::optional<double> log_determinant{};
};

Host adjoint(const Host& x) { return conj(x).transpose(-2, -1); }
double frobenius(const Host& x) { return cast<double>(norm(x)).item(); }
Host shifted(const Host& x, int exponent) {
  return x * std::ldexp(1.0, exponent / 2) * std::ldexp(1.0, exponent - exponent / 2);
}

/// In double precision on the CPU, without the power of two.
template <class D>
Host wide(const AnyTensor<D>& x, int exponent = 0) {
  return shifted(cast(x.to(Cpu{}), promote(x.dtype(), DType::Float64)), -exponent);
}

class Samples {
 public:
  Samples(DType dtype, int64_t rows, int64_t columns, bool is_hermitian)
      : dtype_(dtype), rows_(rows), columns_(columns), is_hermitian_(is_hermitian), generator_(rows * 1000 + columns) {}

  std::vector<Sample> all() {
    const bool is_single = epsilon(dtype_) > 1e-10;
    const int64_t order = std::min(rows_, columns_);
    const auto deficient_above = [&](int64_t size) { return order > size ? Rank::Deficient : Rank::Either; };
    const Tensor<double> row = arange<double>(rows_).unsqueeze(1);
    const Tensor<double> column = arange<double>(columns_).unsqueeze(0);
    const auto graded = [&](double power) {
      return random() * pow(epsilon(dtype_), (row / rows_ + column / columns_) * power);
    };
    const Tensor<double> steps = arange<double>(order);
    const Host left = draws(rows_, 1);
    const Host even = with_spectrum(0.5 + steps / (2 * order));
    const double even_logarithm = sum(log(0.5 + steps / (2 * order))).item();
    const int shrinking = std::ilogb(order) / 2 + 1;  // so that its norm is below 1
    std::vector<Sample> samples{
        {"zero", row * column * 0, Rank::Deficient},
        {"ones", row * column * 0 + 1, deficient_above(1)},
        {"constant", row * column * 0 + 1.9, deficient_above(1)},
        {"block-constant", (floor(row * 3 / rows_) == floor(column * 3 / columns_)) * tensor<double>(1.3),
         deficient_above(3)},
        {"rank one", matmul(left, adjoint(is_hermitian_ ? left : draws(columns_, 1))), deficient_above(1)},
        {"graded", graded(2), Rank::Either},
        {"graded upwards", graded(2).flip(0).flip(1), Rank::Either},
        {"steeply graded", graded(6), Rank::Either},
        {"random", random(), Rank::Either},
        {"tridiagonal", (row == column) * tensor<double>(3) - (abs(row - column) == 1), Rank::Full},
        {"clustered", with_spectrum(1 + steps * epsilon(dtype_)), Rank::Full, 0, 0.0},
        {"geometric", with_spectrum(pow(epsilon(dtype_), steps / (2 * order))), Rank::Full},
        {"huge", shifted(even, -shrinking), Rank::Full, is_single ? 127 : 1023,
         even_logarithm - order * shrinking * std::log(2)},
        {"tiny", even, Rank::Full, is_single ? -124 : -1020, even_logarithm}};
    for (Sample& sample : samples)
      sample.matrix = wide(cast(shifted(sample.matrix, sample.exponent), dtype_), sample.exponent);
    return samples;
  }

  Host draws(int64_t rows, int64_t columns) {
    if (dtype_ >= DType::Complex64) return randn<std::complex<double>>({rows, columns}, generator_);
    return randn<double>({rows, columns}, generator_);
  }

 private:
  Host random() {
    const Host x = draws(rows_, columns_);
    return is_hermitian_ ? (x + adjoint(x)) / 2 : x;
  }

  Host with_spectrum(const Tensor<double>& values) {
    const auto reflected = [](const Host& normal, const Host& x) {
      return x - matmul(normal, matmul(adjoint(normal), x)) * (2 / std::pow(frobenius(normal), 2));
    };
    Host x = zeros<double>({rows_, columns_});
    x.diagonal().assign(values);
    for (int round = 0; round < 3; ++round) {
      const Host normal = draws(rows_, 1);
      x = adjoint(reflected(is_hermitian_ ? normal : draws(columns_, 1), adjoint(reflected(normal, x))));
    }
    return is_hermitian_ ? (x + adjoint(x)) / 2 : x;
  }

  DType dtype_;
  int64_t rows_;
  int64_t columns_;
  bool is_hermitian_;
  Generator generator_;
};

template <class D>
class Sweep {
 public:
  Sweep(DType dtype, int64_t order) : dtype_(dtype), order_(order) {}

  std::vector<std::string> failures() {
    const std::array<Shape, 3> oblong{Shape{2 * order_ + 3, order_}, Shape{order_, order_ + 5},
                                      Shape{9 * order_, order_}};
    check_hermitian();
    check_square();
    check_any_shape(order_, order_);
    if (order_ <= 260) check_any_shape(oblong.at(order_ % 3)[0], oblong.at(order_ % 3)[1]);
    return failures_;
  }

 private:
  using Matrices = AnyTensor<D>;
  using Results = std::vector<Matrices>;
  using Call = std::function<Results(const Matrices&)>;
  using Judge = std::function<void(const Sample&, const Results&)>;

  Matrices given(const Sample& sample) const { return cast(shifted(sample.matrix, sample.exponent), dtype_).to(D{}); }

  void require(bool holds, const std::string& what) {
    if (!holds) failures_.push_back(std::format("{} of {}: {}", routine_, subject_, what));
  }

  /// In units of epsilon times the order, of which LAPACK's tests allow 30.
  void require_small(const Host& residual, double scale, const std::string& what) {
    const double ratio =
        frobenius(residual) / (scale > 0 ? scale : 1) / epsilon(dtype_) / static_cast<double>(longer_side_ + 2);
    require(ratio <= 10, std::format("{} is {:.3g}", what, ratio));
  }

  void require_orthonormal(const Host& q) {
    require_small(matmul(adjoint(q), q) - eye<double>(q.size(1)), 1, "the skew");
  }

  /// On each sample alone, and then on a batch of those that it does not refuse. With `fills_gpu`, that has enough
  /// copies for the GPU to change its method.
  void run(
      const std::string& routine, const std::vector<Sample>& samples, const Call& call, const Judge& judge,
      const std::function<Rank(const Sample&)>& solvability = [](const Sample&) { return Rank::Full; },
      bool fills_gpu = false) {
    routine_ = routine;
    std::vector<const Sample*> accepted;
    Results inputs;
    const auto name = [&](const Sample& sample, const char* company) {
      longer_side_ = std::max(sample.matrix.size(0), sample.matrix.size(1));
      subject_ = std::format("{} {} {} {}", sample.kind, dtype_, sample.matrix.shape(), company);
    };
    for (const Sample& sample : samples) {
      name(sample, "alone");
      try {
        judge(sample, call(given(sample)));
        require(solvability(sample) != Rank::Deficient, "it was not refused");
        if (solvability(sample) != Rank::Full) continue;
        accepted.push_back(&sample);
        inputs.push_back(given(sample));
      } catch (const LinalgError& error) {
        require(solvability(sample) != Rank::Full, error.what());
      }
    }
    if (inputs.empty()) return;
    const int64_t copies =
        fills_gpu && std::same_as<D, Cuda> && order_ <= 160 ? (order_ <= 8 ? 5000 : 140) / std::ssize(inputs) + 1 : 1;
    try {
      const Results results = call(stack(inputs).expand({copies, -1, -1, -1}));
      for (int64_t index = 0; index < std::ssize(inputs); ++index) {
        Results own;
        for (const Matrices& result : results) own.push_back(result[-1][index]);
        name(*accepted[index], "in a batch");
        judge(*accepted[index], own);
      }
    } catch (const LinalgError& error) {
      require(false, std::format("the batch: {}", error.what()));
    }
  }

  void check_hermitian() {
    std::vector<Sample> samples = Samples(dtype_, order_, order_, true).all();
    const auto always = [](const Sample&) { return Rank::Full; };
    run(
        "eigh", samples,
        [](const Matrices& a) -> Results {
          const auto [values, vectors] = eigh(a);
          return {values, vectors, eigvalsh(a)};
        },
        [&](const Sample& sample, const Results& found) {
          const Host values = wide(found[0], sample.exponent);
          const Host vectors = wide(found[1]);
          require_orthonormal(vectors);
          require_small(matmul(sample.matrix, vectors) - vectors * values, frobenius(sample.matrix), "the residual");
          require_small(wide(found[2], sample.exponent) - values, frobenius(sample.matrix), "the gap to eigvalsh");
          require(equal(values, sorted(values)), "the values do not ascend");
        },
        always, true);
    for (Sample& sample : samples) sample.exponent -= sample.exponent % 2;
    run(
        "cholesky", samples, [](const Matrices& a) -> Results { return {cholesky(a)}; },
        [&](const Sample& sample, const Results& found) {
          const Host factor = wide(found[0], sample.exponent / 2);
          require_small(matmul(factor, adjoint(factor)) - sample.matrix, frobenius(sample.matrix), "the residual");
        },
        [](const Sample& sample) { return sample.rank == Rank::Full ? Rank::Full : Rank::Either; }, true);
  }

  void check_square() {
    const std::vector<Sample> samples = Samples(dtype_, order_, order_, false).all();
    const auto by_rank = [](const Sample& sample) { return sample.rank; };
    for (const int64_t columns : {1, 3}) {
      // The right sides are columns of the matrix, so they have its scale.
      const auto right_side = [&](const auto& a) { return a.slice(-1, {.start = -columns}); };
      run(
          "solve", samples, [&](const Matrices& a) -> Results { return {solve(a, right_side(a), {})}; },
          [&](const Sample& sample, const Results& found) {
            const Host x = wide(found[0]);
            require_small(matmul(sample.matrix, x) - right_side(sample.matrix), frobenius(sample.matrix) * frobenius(x),
                          "the residual");
          },
          by_rank, true);
    }
    run(
        "inv", samples, [](const Matrices& a) -> Results { return {inv(a)}; },
        [&](const Sample& sample, const Results& found) {
          const Host x = wide(found[0], -sample.exponent);
          require_small(matmul(sample.matrix, x) - eye<double>(order_), frobenius(sample.matrix) * frobenius(x),
                        "the residual");
        },
        by_rank, true);
    run(
        "slogdet", samples,
        [](const Matrices& a) -> Results {
          const auto [sign, logarithm] = slogdet(a);
          return {sign, logarithm, det(a)};
        },
        [&](const Sample& sample, const Results& found) {
          const double logarithm = cast<double>(found[1]).item();
          const double size = frobenius(wide(found[0]));
          require(!cast<bool>(isnan(wide(found[2]))).item() && !std::isnan(logarithm + size), "it is NaN");
          if (sample.rank != Rank::Either)
            require(std::round(size) == (sample.rank == Rank::Full ? 1 : 0), "the sign is wrong");
          if (!sample.log_determinant) return;
          const double expected = *sample.log_determinant + order_ * sample.exponent * std::log(2);
          require_small(tensor<double>(logarithm - expected), order_ + std::abs(expected), "the logarithm's error");
        },
        [](const Sample&) { return Rank::Full; }, true);
    if (order_ > 260) return;
    run(
        "eig", samples,
        [](const Matrices& a) -> Results {
          const auto [values, vectors] = eig(a);
          return {values, vectors};
        },
        [&](const Sample& sample, const Results& found) {
          const Host vectors = wide(found[1]);
          require_small(norm(vectors, {.dims = {0}}) - 1, 1, "the lengths' error");
          require_small(matmul(sample.matrix, vectors) - vectors * wide(found[0], sample.exponent),
                        frobenius(sample.matrix) * frobenius(vectors), "the residual");
        });
  }

  void check_any_shape(int64_t rows, int64_t columns) {
    const std::vector<Sample> samples = Samples(dtype_, rows, columns, false).all();
    run(
        "qr", samples,
        [](const Matrices& a) -> Results {
          const auto [q, r] = qr(a);
          return {q, r};
        },
        [&](const Sample& sample, const Results& found) {
          require_orthonormal(wide(found[0]));
          require_small(matmul(wide(found[0]), wide(found[1], sample.exponent)) - sample.matrix,
                        frobenius(sample.matrix), "the residual");
        });
    run(
        "svd", samples,
        [](const Matrices& a) -> Results {
          const auto [u, s, vh] = svd(a, {.full_matrices = false});
          return {u, s, vh, svdvals(a)};
        },
        [&](const Sample& sample, const Results& found) {
          const Host values = wide(found[1], sample.exponent);
          require_orthonormal(wide(found[0]));
          require_orthonormal(adjoint(wide(found[2])));
          require_small(matmul(wide(found[0]) * values, wide(found[2])) - sample.matrix, frobenius(sample.matrix),
                        "the residual");
          require_small(wide(found[3], sample.exponent) - values, frobenius(sample.matrix), "the gap to svdvals");
        });
    run(
        "pinv", samples, [](const Matrices& a) -> Results { return {pinv(a)}; },
        [&](const Sample& sample, const Results& found) {
          const Host x = wide(found[0], -sample.exponent);
          const double size = frobenius(sample.matrix);
          require_small(matmul(sample.matrix, matmul(x, sample.matrix)) - sample.matrix,
                        size * (4 + size * frobenius(x)), "the residual");
        });
    const auto right_side = [](const auto& a) { return a.slice(-1, {.start = -2}); };
    run(
        "lstsq", samples,
        [&](const Matrices& a) -> Results {
          const auto [solution, residuals, rank] = lstsq(a, right_side(a));
          return {solution, residuals, rank};
        },
        [&](const Sample& sample, const Results& found) {
          const Host x = wide(found[0]);
          require_small(matmul(sample.matrix, x) - right_side(sample.matrix),
                        frobenius(sample.matrix) * (4 + frobenius(x)), "the residual");
          require(!cast<bool>(any(isnan(wide(found[1])))).item(), "a residual is NaN");
          const bool is_full = cast<int64_t>(found[2]).item() == std::min(rows, columns);
          if (sample.rank != Rank::Either) require(is_full == (sample.rank == Rank::Full), "the rank is wrong");
        });
  }

  DType dtype_;
  int64_t order_;
  int64_t longer_side_ = 0;
  std::string routine_;
  std::string subject_;
  std::vector<std::string> failures_;
};

std::vector<std::pair<DType, int64_t>> sweep_sizes() {
  std::vector<std::pair<DType, int64_t>> sizes;
  const auto add = [&](int64_t order) {
    for (const DType dtype : solvable_dtypes) {
      if (order <= 260 || dtype == DType::Float32) sizes.emplace_back(dtype, order);
    }
  };
  std::istringstream wanted(environment("WICK_SWEEP_ORDERS"));
  for (int64_t order = 0; wanted >> order;) add(order);
  if (!sizes.empty()) return sizes;
  // Under compute-sanitizer the threads take turns, and all orders would take many minutes.
  if (under_compute_sanitizer()) return {{DType::Complex128, 3}, {DType::Float64, 13}, {DType::Float32, 41}};
  sizes = {{DType::Float32, 161}, {DType::Float64, 146}, {DType::Float32, 66}};
  for (const int64_t order : {1, 2, 3, 8, 13, 32, 41}) add(order);
  return sizes;
}

}  // namespace

DEVICE_TEST("factorisations hold on constant, graded, clustered and extreme matrices") {
  const std::vector<std::pair<DType, int64_t>> sizes = sweep_sizes();
  std::atomic<size_t> next = 0;
  std::mutex reporting;
  std::vector<std::jthread> threads(std::thread::hardware_concurrency());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::optional<StreamGuard> guard;
      if constexpr (std::same_as<D, Cuda>) guard.emplace(Stream{});
      for (size_t index = next++; index < sizes.size(); index = next++) {
        const std::vector<std::string> failures = Sweep<D>(sizes[index].first, sizes[index].second).failures();
        const std::scoped_lock lock(reporting);
        CHECK(failures.size() == 0);  // NOLINT(readability-container-size-empty): it shows how many
        for (const std::string& failure : failures) std::puts(failure.c_str());
      }
    });
  }
}
