#include "support/testing.h"

namespace {

/// Random entries, and their dense sum by a plain loop.
template <class T, class D>
struct Sample {
  Sample(Draw& draw, const Shape& shape, int64_t count) {
    const Values elements = draw.values(count, dtype_of<T>);
    Values indices(shape.size() * count);
    Values totals(shape.numel());
    for (int64_t entry = 0; entry < count; ++entry) {
      int64_t position = 0;
      for (int dim = 0; dim < shape.size(); ++dim) {
        const int64_t index = draw.integer(0, shape[dim] - 1);
        indices[dim * count + entry] = index;
        position = position * shape[dim] + index;
      }
      totals[position] += elements[entry];
    }
    sparse = sparse_coo(
        mirror<D>(draw.strided(indices, {shape.size(), count}, draw.one_of<DType>({DType::Int32, DType::Int64}))),
        get<T>(mirror<D>(draw.strided(elements, {count}, dtype_of<T>))), shape);
    dense = get<T>(host_tensor(totals, shape, dtype_of<T>)).to(D{});
  }

  SparseTensor<T, D> sparse;
  Tensor<T, D> dense;
};

template <class T, class D>
bool has_ascending_entries(const SparseTensor<T, D>& x) {
  const std::vector<int64_t> indices = x.indices().to_vector();
  std::vector<std::vector<int64_t>> entries(x.nnz());
  for (size_t at = 0; at < indices.size(); ++at) entries[at % x.nnz()].push_back(indices[at]);
  return std::ranges::adjacent_find(entries, std::greater_equal()) == entries.end();
}

template <class T, class D>
void check_conversions() {
  Draw draw(72);
  for (const auto& [shape, count] : std::vector<std::pair<Shape, int64_t>>{
           {{}, 3}, {{0, 4}, 0}, {{5}, 0}, {{5}, 1}, {{7, 3}, 40}, {{4, 1, 5}, 9}, {{300, 200}, 30000}}) {
    INFO(dtype_of<T>, shape, count);
    const Sample<T, D> x(draw, shape, count);
    const auto distinct = x.sparse.coalesce();
    CHECK(x.sparse.nnz() == count);
    CHECK(distinct.is_coalesced());
    CHECK(has_ascending_entries(distinct));
    CHECK(values(x.sparse.to_dense()) == values(x.dense));
    CHECK(values(distinct.to(Cpu{}).to_dense()) == values(x.dense));
    CHECK(values(x.sparse.transpose(0, -1).to_dense()) == values(x.dense.transpose(0, -1)));
    CHECK(values(to_sparse(x.dense.transpose(0, -1)).to_dense()) == values(x.dense.transpose(0, -1)));
    CHECK(to_sparse(x.dense).nnz() == count_nonzero(x.dense).item());
  }
}

Values plain_product(const Values& a, const Values& b, int64_t rows, int64_t inner, int64_t columns) {
  Values product(rows * columns);
  for (int64_t at = 0; at < rows * inner; ++at) {
    for (int64_t column = 0; column < columns; ++column)
      product[at / inner * columns + column] += a[at] * b[at % inner * columns + column];
  }
  return product;
}

template <class T, class D>
void check_products() {
  Draw draw(73);
  for (const auto& [rows, inner, columns, count] : std::vector<std::array<int64_t, 4>>{{1, 1, 1, 1},
                                                                                       {3, 4, 2, 0},
                                                                                       {0, 4, 2, 0},
                                                                                       {3, 0, 2, 0},
                                                                                       {3, 4, 0, 5},
                                                                                       {9, 7, 1, 20},
                                                                                       {70, 90, 37, 600},
                                                                                       {5, 90, 20, 700},
                                                                                       {3, 500, 2, 900},
                                                                                       {900, 9, 3, 256}}) {
    INFO(dtype_of<T>, rows, " ", inner, " ", columns);
    const Sample<T, D> a(draw, {rows, inner}, count);
    const auto b = mirror<D>(draw.strided({inner, columns}, dtype_of<T>));
    const Values expected = values(
        host_tensor(plain_product(values(a.dense), values(b), rows, inner, columns), {rows, columns}, dtype_of<T>));
    const auto compressed = to_csr(a.sparse);
    CHECK(values(matmul(a.sparse, b)) == expected);
    CHECK(values(matmul(compressed, b, {.deterministic = false})) == expected);
    CHECK(values(matmul(b.transpose(0, 1), compressed.transpose()).transpose(0, 1)) == expected);
    if (columns == 0) continue;
    const Values first = values(matmul(compressed, b).select(1, 0));
    CHECK(values(matmul(compressed, b.select(1, 0))) == first);
    CHECK(values(matmul(b.select(1, 0), a.sparse.transpose(0, 1))) == first);
  }
}

}  // namespace

DEVICE_TEST("coalesce orders entries and sums repeats") {
  const auto x =
      sparse_coo(tensor<int64_t>({{1, 0, 1, 0}, {2, 1, 2, 0}}, D{}), tensor<float>({1, 2, -1, 4}, D{}), {2, 3});
  CHECK_FALSE(x.is_coalesced());
  CHECK(values(x.indices()) == Values{1, 0, 1, 0, 2, 1, 2, 0});
  CHECK(values(x.coalesce().indices()) == Values{0, 0, 1, 0, 1, 2});
  CHECK(values(x.coalesce().values()) == Values{4, 2, 0});
  CHECK(x.size(-1) == 3);
  CHECK(SparseTensor<float, D>().nnz() == 0);

  const auto at_zero = [](const auto& elements) {
    return sparse_coo(zeros<int>({1, elements.numel()}, D{}), elements, {1});
  };
  CHECK(values(at_zero(ones<BFloat16>({1000}, D{})).coalesce().values()) == Values{1000});
  CHECK(values(at_zero(tensor<bool>({true, true}, D{})).coalesce().values()) == Values{1});
  CHECK(values(cast<int>(at_zero(tensor<int8_t>({127, 1}, D{}))).to_dense()) == Values{-128});
}

DEVICE_TEST("sparse tensors convert and transpose as dense ones do") {
  check_conversions<int, D>();
  check_conversions<float, D>();
  check_conversions<std::complex<double>, D>();
}

DEVICE_TEST("a sparse tensor may be far larger than memory") {
  constexpr int64_t side = 3000000000;
  const auto indices = tensor<int64_t>({{side - 1, 0, side - 1}, {5, side - 1, 5}}, D{});
  const auto x = sparse_coo(indices, tensor<double>({1, 2, 4}, D{}), {side, side});
  const auto both = x + x.transpose(0, 1) * full<double>({1}, 10, D{});
  CHECK(values(both.indices()) == Values{0, 5, side - 1, side - 1, side - 1, side - 1, 0, 5});
  CHECK(values(both.values()) == Values{2, 50, 20, 5});
  CHECK(sum(x * x).item() == 29);
  CHECK_FAILS(x.to_dense(), ShapeError, "to_dense");
  CHECK_FAILS(sparse_coo(indices, x.values(), {side * 2, side}), ShapeError, "sparse_coo");
}

DEVICE_TEST("sparse indices are checked") {
  const auto elements = tensor<float>({1, 2}, D{});
  const auto indices = tensor<int>({{0, 1}, {3, 1}}, D{});
  CHECK_FAILS(sparse_coo(indices, elements, {2, 3}), IndexError,
              "sparse_coo: index 3 is out of range for dimension 1 of size 3");
  CHECK_FAILS(sparse_coo(-indices, elements, {2, 4}), IndexError, "index -1 is out of range");
  CHECK_FAILS(sparse_coo(indices, elements, {4}), ShapeError, "need indices of shape [1, 2], got [2, 2]");
  CHECK_FAILS(sparse_coo(indices, elements[0], {4, 4}), ShapeError, "must have one dimension");
  CHECK_FAILS(sparse_coo(AnyTensor<D>(indices * 1.0), elements, {4, 4}), DTypeError, "Integral");
  const auto unchecked = sparse_coo(indices, elements, {2, 3}, {.check = false});
  CHECK(values(unchecked.to_dense()) == Values{0, 0, 0, 0, 2, 0});
  CHECK(values(matmul(unchecked, ones<float>({3}, D{}))) == Values{0, 2});
  CHECK(sparse_coo(indices, elements, {2, 0}, {.check = false}).nnz() == 0);
}

DEVICE_TEST("sparse arithmetic agrees with dense arithmetic") {
  Draw draw(74);
  for (const int64_t count : {0, 5, 200}) {
    const Shape shape{4, 5, 6};
    const Sample<float, D> a(draw, shape, count);
    const Sample<int, D> b(draw, shape, 30);
    const auto other = get<double>(mirror<D>(draw.strided(draw.narrower(shape), DType::Float64)));
    const auto check_same = [](const auto& sparse, const auto& dense) {
      CHECK(sparse.dtype() == dense.dtype());
      CHECK(values(sparse.to_dense()) == values(dense));
    };
    check_same(a.sparse + b.sparse, a.dense + b.dense);
    check_same(a.sparse - b.sparse, a.dense - b.dense);
    check_same(a.sparse * b.sparse, a.dense * b.dense);
    check_same(b.sparse * a.sparse, a.dense * b.dense);
    check_same(other * a.sparse, a.dense * other);
    check_same(-2 * -a.sparse, a.dense * 2);
    check_same(b.sparse / 4, b.dense / 4);
    check_same(sparse_mask(other, to_sparse(b.dense)), where(b.dense != 0, other, 0));
    CHECK(values(a.sparse + other) == values(a.dense + other));
    CHECK(values(other - a.sparse) == values(other - a.dense));
    for (const Dims& dims : {Dims{}, Dims{1}, Dims{0, -1}}) {
      CHECK(values(sum(a.sparse, {.dims = dims})) == values(sum(a.dense, {.dims = dims})));
      CHECK(sum(b.sparse, {.dims = dims, .keepdim = true}).shape() ==
            sum(b.dense, {.dims = dims, .keepdim = true}).shape());
    }
    CHECK_FAILS(a.sparse + b.sparse.transpose(0, 1), ShapeError, "add: sparse tensors must have one shape");
    CHECK_FAILS(a.sparse * ones<float>({2, 1, 1, 1}, D{}), ShapeError, "must broadcast to the sparse shape");
  }
  CHECK(values((to_sparse(tensor<float>({0, 1}, D{})) * inf).to_dense()) == Values{0, inf});
}

DEVICE_TEST("compressed rows") {
  const auto elements = tensor<float>({1, 2, 4, 8}, D{});
  const auto columns = tensor<int>({2, 0, 2, 1}, D{});
  const auto make = [&](std::vector<int> offsets, const Shape& shape) {
    return sparse_csr(tensor<int>(offsets, D{}), columns, elements, shape);
  };
  const auto matrix = make({0, 3, 3, 4}, {3, 3});
  CHECK(values(matrix.row_offsets()) == Values{0, 2, 2, 3});
  CHECK(values(matrix.columns()) == Values{0, 2, 1});
  CHECK(values(matrix.values()) == Values{2, 5, 8});
  CHECK(values(matrix.to(Cpu{}).to_dense()) == Values{2, 0, 5, 0, 0, 0, 0, 8, 0});
  CHECK(values(to_csr(make({0, 3, 3, 4}, {3, int64_t{1} << 40}).to_coo()).columns()) == Values{0, 2, 1});
  CHECK_FAILS(make({0, 3, 2, 4}, {3, 3}), ValueError, "must not decrease");
  CHECK_FAILS(make({0, 3, 3, 3}, {3, 3}), ValueError, "but run from 0 to 3");
  CHECK_FAILS(make({0, 4}, {3, 3}), ShapeError, "3 rows need one offset more, got 2");
  CHECK_FAILS(make({0, 4}, {1, 2}), IndexError, "index 2 is out of range");
  CHECK_FAILS(to_csr(to_sparse(elements)), ShapeError, "must have 2 dimensions");
  CHECK_FAILS(matmul(matrix, elements), ShapeError, "cannot multiply [3, 3] by [4]");
  CHECK_FAILS(matmul(elements, matrix), ShapeError, "cannot multiply [4] by [3, 3]");
  CHECK_FAILS(matmul(matrix, ones<float>({1, 3, 3}, D{})), ShapeError, "takes a dense vector or matrix");
}

DEVICE_TEST("sparse products agree with a plain loop") {
  check_products<Half, D>();
  check_products<float, D>();
  check_products<double, D>();
  check_products<std::complex<float>, D>();
  check_products<std::complex<double>, D>();
  const auto diagonal = to_sparse(eye<int>(2, D{}));
  CHECK(values(matmul(diagonal, tensor<double>({inf, 1}, D{}))) == Values{inf, 1});
}

DEVICE_TEST("a sparse matrix with empty, short and long rows times a vector") {
  Draw draw(76);
  for (const std::vector<int64_t>& lengths : std::vector<std::vector<int64_t>>{{0, 0, 0, 0, 1},
                                                                               {0, 1, 2, 7, 8, 9},
                                                                               {0, 3, 256, 2047, 2048, 2049},
                                                                               {2048},
                                                                               {1, 0, 0, 0, 9000},
                                                                               {13, 16, 33},
                                                                               {0, 60, 100},
                                                                               {500, 700}}) {
    std::vector<int64_t> rows;
    std::vector<int64_t> columns;
    Values expected;
    while (rows.size() < 30000) {
      const int64_t length = draw.one_of(lengths);
      const int64_t first = draw.integer(0, 1000);
      for (int64_t column = first; column < first + length; ++column) {
        rows.push_back(std::ssize(expected));
        columns.push_back(column);
      }
      expected.emplace_back(0);
    }
    for (size_t entry = 0; entry < rows.size(); ++entry) expected[rows[entry]] += entry % 5 * (columns[entry] % 7);
    expected.resize(expected.size() + 3);
    const auto a = sparse_coo(stack({tensor<int64_t>(rows, D{}), tensor<int64_t>(columns, D{})}),
                              cast<float>(arange<int>(std::ssize(rows), D{}) % 5), {std::ssize(expected), 10000});
    const auto b = cast<float>(arange<int>(10000, D{}) % 7);
    CHECK(values(matmul(a, b)) == expected);
    CHECK(values(matmul(to_csr(a), b)) == expected);
    CHECK(values(matmul(to_csr(a), cast<std::complex<double>>(b), {.deterministic = false})) == expected);
  }
}

DEVICE_TEST("sparse sums and products repeat bit for bit") {
  Generator generator{75};
  // Few long rows, which a GPU shares out among blocks.
  const auto indices = stack({randint(0, 3, {300000}, generator, D{}), randint(0, 200000, {300000}, generator, D{})});
  const auto x = sparse_coo(indices, randn<float>({300000}, generator, D{}), {3, 200000});
  const auto b = randn<float>({200000, 5}, generator, D{});
  const auto compute = [&] { return cat({flatten(matmul(x, b)), matmul(x, b.select(1, 0)), sum(x, {.dims = {1}})}); };
  const Values first = values(compute());
  CHECK(distance(values(matmul(x, b)), values(matmul(cast<double>(x.to_dense()), b))) < 1e-2);
  for (int round = 0; round < 5; ++round) CHECK(values(compute()) == first);
}

GPU_TEST("alone: sparse products with more than 2^31 columns") {
  constexpr int64_t inner = (int64_t{1} << 31) + 5;
  const auto a =
      sparse_coo(tensor<int64_t>({{1, 1, 0}, {inner - 1, 0, 7}}, Cuda{}), tensor<float>({2, 3, 4}, Cuda{}), {2, inner});
  const auto b = ones<float>({inner, 2}, Cuda{});
  b[-1].assign(tensor<float>({10, 100}));
  for (const bool deterministic : {false, true}) {
    CHECK(values(matmul(a, b, {.deterministic = deterministic})) == Values{4, 4, 23, 203});
    CHECK(values(matmul(a, b.select(1, 0), {.deterministic = deterministic})) == Values{4, 23});
  }
}

DEVICE_TEST("the product of sparse matrices is that of the dense ones") {
  Draw draw(81);
  for (const auto& [rows, inner, columns, count] :
       std::vector<std::array<int64_t, 4>>{{1, 1, 1, 1}, {3, 4, 2, 0}, {0, 4, 0, 0}, {9, 7, 5, 6}, {70, 90, 37, 600}}) {
    const Sample<float, D> a(draw, {rows, inner}, count);
    const Sample<double, D> b(draw, {inner, columns}, count);
    const Values expected = plain_product(values(a.dense), values(b.dense), rows, inner, columns);
    const CsrMatrix<double, D> compressed = matmul(to_csr(a.sparse), to_csr(b.sparse));
    const SparseTensor<double, D> listed = matmul(a.sparse, b.sparse);
    CHECK(compressed.shape() == Shape{rows, columns});
    CHECK(values(compressed.to_dense()) == expected);
    CHECK(values(listed.to_dense()) == expected);
    CHECK(has_ascending_entries(listed));
  }
  // Its 200^3 terms take several groups of rows.
  const auto column = arange<int>(1, 201, D{}).unsqueeze(1);
  const auto full_rows = to_csr(to_sparse(column.expand({200, 200})));
  CHECK(values(matmul(full_rows, full_rows).values()) == values((column * 20100).expand({200, 200})));
  const auto links = to_csr(to_sparse(tensor<bool>({{true, true}, {false, true}}, D{})));
  CHECK(values(matmul(links, links).to_dense()) == Values{1, 1, 0, 1});
  CHECK_FAILS(matmul(links, full_rows), ShapeError, "matmul");
}

DEVICE_TEST("diag of a sparse matrix, and arithmetic on compressed rows, agree with the dense") {
  Draw draw(82);
  for (const int64_t count : {0, 3, 40}) {
    const Sample<float, D> a(draw, {7, 5}, count);
    const Sample<int, D> b(draw, {7, 5}, count);
    const auto matrix = to_csr(a.sparse);
    for (const int64_t diagonal : {-9, -7, -3, 0, 2, 5}) {
      CHECK(values(diag(a.sparse, {diagonal})) == values(a.dense.diagonal(diagonal)));
      CHECK(values(diag(matrix, {diagonal})) == values(a.dense.diagonal(diagonal)));
    }
    CHECK(values((3 * matrix - -to_csr(b.sparse) / 4 + matrix * 2).to_dense()) == values(5 * a.dense + b.dense / 4));
  }
  CHECK_FAILS(diag(to_sparse(ones<float>({3}, D{}))), ShapeError, "diag: this needs 2 dimensions");
}

DEVICE_TEST("a sparse tensor is added into any dense view, and into nothing else") {
  Draw draw(83);
  for (int round = 0; round < 12; ++round) {
    const Sample<float, D> x(draw, {6, 5}, 4 * round);
    const AnyTensor<> start = draw.strided(round % 4 == 3 ? Shape{2, 6, 5} : Shape{6, 5}, DType::Float64);
    const AnyTensor<D> found = mirror<D>(start);
    const AnyTensor<D> sum = found + x.dense * (round % 2 == 0 ? 1 : -1);
    round % 2 == 0 ? found += x.sparse : found -= to_csr(x.sparse);
    CHECK(values(found) == values(sum));
  }
  const auto whole = zeros<int>({2, 4}, D{});
  const auto vast = sparse_coo(zeros<int64_t>({2, 1}, D{}), ones<int>({1}, D{}), {1 << 30, 1 << 30});
  CHECK_FAILS(whole += vast, ShapeError, "[2, 4]");
  CHECK_FAILS(zeros<int>({1, 1}, D{}) += vast, ShapeError, "does not broadcast to [1, 1]");
  const auto entries = to_sparse(tensor<int>({{1, 0}, {2, 3}}, D{}));
  whole.slice(1, {.step = 2}).flip(0) += entries;
  CHECK(values(whole) == Values{2, 0, 3, 0, 1, 0, 0, 0});
  CHECK_FAILS(whole(0, 0).expand({2, 2}) += entries, ValueError, "cannot write");
  CHECK_FAILS(AnyTensor(whole.narrow(1, 0, 2)) += entries * 0.5, DTypeError, "add");
  CHECK_FAILS(whole += entries, ShapeError, "add");
  CHECK(values(whole) == Values{2, 0, 3, 0, 1, 0, 0, 0});
}
