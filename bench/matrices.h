// The benchmark's products, solvers and decompositions. They return their results, whose errors bench/run can measure.
// Include it after importing wick.
#pragma once

template <wick::Device D>
auto matrix_operations() {
  using namespace wick;
  using Results = std::vector<AnyTensor<D>>;
  using X = const Results&;
  const auto both = [](const auto& pair) -> Results {
    const auto& [first, second] = pair;
    return {first, second};
  };
  return std::map<std::string, std::function<Results(X)>>{
      {"matmul", [](X x) { return Results{matmul(x[0], x[1])}; }},
      {"gram", [](X x) { return Results{matmul(x[0].mT(), x[0])}; }},
      {"matmul_transposed", [](X x) { return Results{matmul(x[0], x[1].mT())}; }},
      {"matmul_to_int32", [](X x) { return Results{matmul<int32_t>(x[0], x[1].mT())}; }},
      {"matmul_to_float", [](X x) { return Results{matmul<float>(x[0], x[1])}; }},
      {"permuted_scores", [](X x) { return Results{matmul(x[0].transpose(1, 2), x[1].permute({0, 2, 3, 1}))}; }},
      {"addmm", [](X x) { return Results{addmm(x[2], x[0], x[1])}; }},
      {"linear", [](X x) { return Results{linear(x[0], x[1], x[2])}; }},
      {"einsum_chain", [](X x) { return Results{einsum("ij,jk,kl->il", x)}; }},
      {"einsum_scores", [](X x) { return Results{einsum("bqhd,bkhd->bhqk", x)}; }},
      {"matvec", [](X x) { return Results{matvec(x[0], x[1])}; }},
      {"vecdot", [](X x) { return Results{vecdot(x[0], x[1])}; }},
      {"solve", [](X x) { return Results{solve(x[0], x[1])}; }},
      {"cholesky_solve", [](X x) { return Results{cholesky_solve(x[1], x[0])}; }},
      {"lstsq", [](X x) { return Results{lstsq(x[0], x[1]).solution}; }},
      {"inv", [](X x) { return Results{inv(x[0])}; }},
      {"det", [](X x) { return Results{det(x[0])}; }},
      {"cond", [](X x) { return Results{cond(x[0])}; }},
      {"matrix_exp", [](X x) { return Results{matrix_exp(x[0])}; }},
      {"cholesky", [](X x) { return Results{cholesky(x[0])}; }},
      {"qr", [=](X x) { return both(qr(x[0])); }},
      {"eigh", [=](X x) { return both(eigh(x[0])); }},
      {"eig", [=](X x) { return both(eig(x[0])); }},
      {"svd",
       [](X x) {
         const auto [u, s, vh] = svd(x[0], {.full_matrices = false});
         return Results{u, s, vh};
       }},
  };
}
