#include "call.h"

namespace {

template <class D>
SparseTensor<double, D> sparse_from(const Call<D>& c) {
  return sparse_coo(c[0], get<double>(c[1]), c.list(2));
}

}  // namespace

template <Device D>
Operations<D> matrix_operations() {
  using C = Call<D>&;
  return {
      {"matmul", [](C c) { c.give(matmul(c[0], c[1])); }},
      {"matmul_wide", [](C c) { c.flag(2) ? c.give(matmul<int32_t>(c[0], c[1])) : c.give(matmul<float>(c[0], c[1])); }},
      {"linear", [](C c) { c.give(c.has_tensor(2) ? linear(c[0], c[1], c[2]) : linear(c[0], c[1])); }},
      {"scaled_dot_product_attention",
       [](C c) {
         const AttentionOptions options{.is_causal = c.flag(4)};
         c.give(c.has_tensor(3) ? scaled_dot_product_attention(c[0], c[1], c[2], c[3], options)
                                : scaled_dot_product_attention(c[0], c[1], c[2], options));
       }},
      {"einsum", [](C c) { c.give(einsum(c.text(0), c.tensors_from(1))); }},
      {"matvec", [](C c) { c.give(matvec(c[0], c[1])); }},
      {"vecdot", [](C c) { c.give(vecdot(c[0], c[1], {c.integer(2)})); }},
      {"matrix_exp", [](C c) { c.give(matrix_exp(c[0])); }},
      {"cond", [](C c) { c.give(cond(c[0], {c.real(1)})); }},
      {"dot", [](C c) { c.give(dot(c[0], c[1])); }},
      {"outer", [](C c) { c.give(outer(c[0], c[1])); }},
      {"solve", [](C c) { c.give(solve(c[0], c[1])); }},
      {"addmm", [](C c) { c.give(addmm(c[0], c[1], c[2], {.beta = c.scalar(3), .alpha = 2})); }},
      {"baddbmm", [](C c) { c.give(baddbmm(c[0], c[1], c[2], {.beta = c.scalar(3), .alpha = 2})); }},
      {"cross", [](C c) { c.give(cross(c[0], c[1], {c.integer(2)})); }},
      {"trace", [](C c) { c.give(trace(c[0])); }},
      {"inv", [](C c) { c.give(inv(c[0])); }},
      {"det", [](C c) { c.give(det(c[0])); }},
      {"svdvals", [](C c) { c.give(svdvals(c[0])); }},
      {"eigvals", [](C c) { c.give(eigvals(c[0])); }},
      {"matrix_rank", [](C c) { c.give(matrix_rank(c[0])); }},
      {"pinv", [](C c) { c.give(pinv(c[0])); }},
      {"slogdet", [](C c) { c.give_both(slogdet(c[0])); }},
      {"lu_factor", [](C c) { c.give_both(lu_factor(c[0])); }},
      {"eig", [](C c) { c.give_both(eig(c[0])); }},
      {"lu_solve",
       [](C c) {
         const auto [lu, pivots] = lu_factor(c[0]);
         c.give(lu_solve(lu, pivots, c[1], {c.flag(2), c.flag(3)}));
       }},
      {"solve_triangular", [](C c) { c.give(solve_triangular(c[0], c[1], {c.flag(3), c.flag(2), c.flag(4)})); }},
      {"cholesky", [](C c) { c.give(cholesky(c[0], {c.flag(1)})); }},
      {"cholesky_solve", [](C c) { c.give(cholesky_solve(c[1], c[0], {c.flag(2)})); }},
      {"cholesky_inverse", [](C c) { c.give(cholesky_inverse(c[0], {c.flag(1)})); }},
      {"lstsq",
       [](C c) {
         const auto fit = lstsq(c[0], c[1]);
         c.give(fit.solution, fit.rank);
       }},
      {"eigh", [](C c) { c.give_both(eigh(c[0], {c.template choice<Triangle>(1)})); }},
      {"eigvalsh", [](C c) { c.give(eigvalsh(c[0], {c.template choice<Triangle>(1)})); }},
      {"svd",
       [](C c) {
         const auto [u, s, vh] = svd(c[0], {c.flag(1)});
         c.give(u, s, vh);
       }},
      {"qr", [](C c) { c.give_both(qr(c[0], {c.template choice<QrMode>(1)})); }},
      {"coalesce",
       [](C c) {
         const auto distinct = sparse_from(c).coalesce();
         c.give(distinct.indices(), distinct.values(), distinct.transpose(0, -1).to_dense());
       }},
      {"sparse_arithmetic",
       [](C c) {
         const auto a = sparse_from(c);
         const auto dense = get<double>(c[3]);
         const auto b = to_sparse(dense);
         c.give((a - b * 2).to_dense(), (a * b + a * dense).to_dense(), sparse_mask(dense, a).to_dense(),
                sum(a, {.dims = {0}}));
       }},
      {"compressed_rows",
       [](C c) {
         const auto a = to_csr(sparse_from(c));
         const auto dense = get<double>(c[3]).clone();
         const auto b = to_csr(to_sparse(dense));
         c.give(matmul(a, b.transpose()).to_dense(), diag(a, {1}), (a * 2 - b).to_dense(), dense += a);
       }},
      {"sparse_matmul", [](C c) { c.give(matmul(to_csr(sparse_from(c)), c[3])); }},
  };
}

template Operations<Cpu> matrix_operations();
template Operations<Cuda> matrix_operations();
