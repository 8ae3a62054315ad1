#include <sstream>

#include "support/testing.h"

HOST_TEST("a result prints its members by name, and a format leaves its integers alone") {
  const auto x = tensor<float>({{2, 1}, {0.5, 4}});
  CHECK(std::format("{:.1f}", sort(x)) == R"(ValuesAndIndices(values=tensor([[1.0, 2.0],
                                [0.5, 4.0]], dtype=float32),
                 indices=tensor([[1, 0],
                                 [0, 1]], dtype=int64)))");
  std::ostringstream stream;
  stream << MemoryStats{1, 2, 3, 4, 5, 6, 7} << DeviceProperties{"A GPU", 90, 1, 2, 3, 4};
  CHECK(stream.str().find("reserved=3,") != std::string::npos);
  CHECK(stream.str().find("pinned=7)DeviceProperties(name=A GPU,") != std::string::npos);
}

DEVICE_TEST("every result prints") {
  const auto x = tensor<double>({{2, 1}, {1, 4}}, D{});
  const auto ends_with = [](const auto& result, const std::string& name, const auto& member) {
    const std::string text = to_string(result);
    const std::string expected = name + "=" + to_string(member);
    CHECK(text.find(expected.substr(0, expected.find('\n'))) != std::string::npos);
  };
  ends_with(eigh(x), "vectors", eigh(x).vectors);
  ends_with(histogram(x, 2), "bin_edges", histogram(x, 2).bin_edges);
  ends_with(sort_by_key(x[0], x[1]), "values", tensor<double>({4, 1}, D{}));
  ends_with(lstsq(x, x), "rank", full<int64_t>({}, 2, D{}));
  ends_with(lu_factor(x), "pivots", tensor<int32_t>({1, 2}, D{}));
  ends_with(knn(x, x, 1), "indices", tensor<int64_t>({{0}, {1}}, D{}));
  ends_with(qr(AnyTensor(x)), " r", qr(x).r);
  ends_with(slogdet(x), "logabsdet", slogdet(x).logabsdet);
  ends_with(svd(x), "vh", svd(x).vh);
  ends_with(unique(x), "counts", tensor<int64_t>({2, 1, 1}, D{}));
  ends_with(var_mean(x), "mean", full<double>({}, 2, D{}));
  CHECK(to_string(lazy(x) * 2) == to_string(x * 2));
}

HOST_TEST("sparse tensors print their entries") {
  const auto x = to_sparse(tensor<float>({{0, 1.5}, {2, 0}, {0, 0}}));
  CHECK(to_string(x) == R"(sparse_coo(indices=tensor([[0, 1],
                           [1, 0]], dtype=int64),
           values=tensor([1.5,   2], dtype=float32),
           shape=[3, 2]))");
  CHECK(std::format("{:.2f}", to_csr(x)) == R"(sparse_csr(row_offsets=tensor([0, 1, 2, 2], dtype=int64),
           columns=tensor([1, 0], dtype=int64),
           values=tensor([1.50, 2.00], dtype=float32),
           shape=[3, 2]))");
  CHECK(to_string(sparse_coo(zeros<int>({2, 1}), ones<int>({1}), {1 << 30, 1 << 30})).size() < 200);
}
