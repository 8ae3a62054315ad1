// A mix of operations with known answers, for threads to run side by side. Include it after the import.
#pragma once

/// Whether all results are right. The sizes, and so the kernels and the blocks of memory, change with the round.
template <wick::Device D>
bool does_mixed_work(int64_t round, wick::Generator& generator) {
  using namespace wick;
  const int64_t count = 10 + round * 7919 % 60000;
  const int64_t order = 2 + round % 70;
  const auto ascending = arange<int64_t>(count, D{});
  const auto shuffled = randperm(count, generator, D{});
  const auto [values, places] = sort(shuffled);
  const auto there_and_back = shuffled.to(Cpu{}, {.non_blocking = true});
  const auto a = eye<double>(order, D{}) * order + 1;  // each row sums to twice the order
  const auto reversal = sparse_coo(stack({shuffled, count - 1 - shuffled}), ones<double>({count}, D{}), {count, count});
  return equal(values, ascending) && equal(index_select(shuffled, 0, places), ascending) &&
         equal(there_and_back.to(D{}), shuffled) && topk(shuffled, 3).values.at({2}) == count - 3 &&
         sum(lazy(shuffled) * 2 + 1).item() == count * count && cumsum(shuffled).at({-1}) == count * (count - 1) / 2 &&
         allclose(matmul(a, solve(a, a)), a) && std::abs(eigvalsh(a).at({-1}) / order - 2) < 1e-12 &&
         equal(matmul(reversal, ascending), ascending.flip(0));
}
