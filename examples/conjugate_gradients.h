// Conjugate gradients for a sparse matrix that is symmetric and positive definite.
// Include it after <optional> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

/// The five-point Laplacian of a square grid, with zeros around it.
template <Device D>
CsrMatrix<double, D> poisson_matrix(int64_t side, D device) {
  const auto nodes = arange<int64_t>(side * side, device).view({side, side});
  const auto links = [&](const Tensor<int64_t, D>& from, const Tensor<int64_t, D>& to, double weight) {
    return sparse_coo(stack({flatten(from), flatten(to)}), full<double>({from.numel()}, weight, device),
                      {side * side, side * side});
  };
  const auto upper = links(nodes.narrow(0, 0, side - 1), nodes.narrow(0, 1, side - 1), -1) +
                     links(nodes.narrow(1, 0, side - 1), nodes.narrow(1, 1, side - 1), -1);
  return to_csr(links(nodes, nodes, 4) + upper + upper.transpose(0, 1));
}

/// Solves a x = b for one b after another. On a GPU, a graph takes the steps between two looks at the residual.
template <Device D>
class ConjugateGradients {
 public:
  static constexpr int steps_at_once = 20;

  explicit ConjugateGradients(const CsrMatrix<double, D>& a)
      : a_(a),
        x_(zeros<double>({a.size(0)}, a.device())),
        residual_(zeros_like(x_)),
        direction_(zeros_like(x_)),
        square_(zeros<double>({}, a.device())) {
    if constexpr (std::same_as<D, Cuda>) graph_ = Graph::capture([&] { take_steps(); });
  }

  /// Ends when the residual's norm is at most `tolerance` times b's. The next call overwrites the result.
  Tensor<double, D> solve(const Tensor<double, D>& b, double tolerance, int most_steps) {
    x_.assign(0);
    residual_.assign(b);
    direction_.assign(b);
    square_.assign(dot(b, b));
    const double goal = tolerance * tolerance * square_.item();
    for (int steps = 0; steps < most_steps && square_.item() > goal; steps += steps_at_once)
      graph_ ? graph_->replay() : take_steps();
    return x_;
  }

 private:
  /// 0 for 0 / 0, so that steps after an exact solution change nothing.
  static auto ratio(const Tensor<double, D>& a, const Tensor<double, D>& b) {
    return where(lazy(a) == 0, 0, lazy(a) / b);
  }

  void take_steps() {
    auto square = square_;
    for (int step = 0; step < steps_at_once; ++step) {
      const auto image = matmul(a_, direction_);
      const Tensor<double, D> length = ratio(square, dot(direction_, image));
      x_ += lazy(direction_) * length;
      residual_ -= lazy(image) * length;
      const auto next_square = dot(residual_, residual_);
      direction_.assign(residual_ + lazy(direction_) * eval(ratio(next_square, square)));
      square = next_square;
    }
    square_.assign(square);
  }

  CsrMatrix<double, D> a_;
  Tensor<double, D> x_;
  Tensor<double, D> residual_;
  Tensor<double, D> direction_;
  Tensor<double, D> square_;  ///< of the residual's norm
  std::optional<Graph> graph_;
};

}  // namespace examples
