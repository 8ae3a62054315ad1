// With no #include at all, every template must find what it needs within the module.
import wick;
using namespace wick;

namespace {

template <Device D>
bool works(D device) {
  const auto a = tensor<double>({{2, 0}, {0, 4}}, device);
  const auto [values, indices] = sort(solve(a, ones<double>({2}, device)) * 4 + randn<double>({2}, device) * 0);
  const AnyTensor<D> any = matmul(a, values);
  any(Slice{.start = 1}) += 1;
  const auto is_small = eval(sigmoid(lazy(a)) < 0.6);
  apply1(a.to(Cpu{}).clone(), [](double& x) { x += 1; });
  const auto fit = lstsq(a, any);
  return sum(is_small).item() == 2 && clamp(a, {.max = 3}).at({1, 1}) == 3 && indices.to_vector()[0] == 1 &&
         get<double>(sum(any)).item() == 11 && eigh(a).values.at({1}) == 4 && fit.rank.item() == 2 &&
         any.visit([](const auto& typed) { return typed.numel(); }) == 2 &&
         from_pointer(a.data(), {1}, {1}, device, [] {}).item() == 2 && tensor<Half>({1, 2}).numel() == 2 &&
         !to_string(any.to(Cpu{})).empty();
}

bool orders() {
  const auto x = tensor<float>({3, 1, 3, 2});
  const auto [distinct, inverse, counts] = unique(x);
  return topk(x, 1).indices.item() == 0 && median(x, {.dim = 0}).values.item() == 2 && mode(x).values.item() == 3 &&
         kthvalue(x, 1).indices.item() == 1 && quantile(x, {0, 1}).at({1}) == 3 && counts.at({2}) == 2 &&
         searchsorted(distinct, 2.5).item() == 2 && sort_by_key(x, inverse).values.at({0}) == 0 &&
         segmented_sort(x, tensor<int>({0, 2})).values.at({0}) == 1;
}

bool factors() {
  const auto a = tensor<double>({{4, 0}, {0, 1}});
  const auto [lu, pivots] = lu_factor(a);
  const auto [u, s, vh] = svd(a);
  return lu_solve(lu, pivots, a[0]).at({0}) == 1 && s.at({0}) == 4 && det(a).item() == 4 &&
         slogdet(a).sign.item() == 1 && inv(a).at({1, 1}) == 1 && cholesky_inverse(cholesky(a)).at({0, 0}) == 0.25 &&
         qr(a).r.at({0, 0}) == 4 && eig(a).values.numel() == 2 && matrix_rank(pinv(a, {.rtol = 0.5})).item() == 1 &&
         trace(addmm(a, a, a, {.beta = 2})).item() == 27 && solve_triangular(a, a, {.upper = true}).at({0, 0}) == 1;
}

bool reduces_and_arranges() {
  const auto x = tensor<float>({3, 0, 4});
  const auto index = nonzero(x).squeeze(1);
  const auto [largest, place] = max(lazy(x) + 1);
  Generator generator{default_generator().state()};
  return place.item() == 2 && norm(x).item() == 5 && cumsum(x).at({2}) == 7 && argmax(softmax(x)).item() == 2 &&
         cat({x, x}).numel() == 6 && stack({x, x}).size(0) == 2 && index_select(x, 0, index).at({1}) == 4 &&
         index_add(x.clone(), 0, index, x.narrow(0, 0, 2), {.alpha = 2}).at({0}) == 9 && bincount(index).numel() == 3 &&
         histogram(x, 2, {.range = Interval{0, 4}}).hist.at({1}) == 2 && all(randint(1, 9, {2})).item() &&
         multinomial(x, 2, generator).numel() == 2;
}

bool stores_and_lends() {
  const auto x = sparse_coo(tensor<int>({{0, 1}, {1, 0}}), tensor<float>({2, 3}), {2, 2});
  const auto product = matmul(to_csr(x * 2 + x.transpose(0, 1)), ones<float>({2}));
  save_safetensors("import_only.safetensors", {{"product", product}});
  save_npz("import_only.npz", {{"sums", sum(x, {.dims = {1}})}}, {.compress = true});
  save_matrix_market("import_only.mtx", x);
  const TensorFile file = load_safetensors("import_only.safetensors");
  return equal(from_dlpack(to_dlpack(file.at(file.names()[0]))), tensor<int>({7, 8})) && file.metadata().empty() &&
         load_npz("import_only.npz").contains("sums") && load_matrix_market<int>("import_only.mtx").nnz() == 2;
}

bool replays() {
  const StreamGuard guard{Stream{}};
  const auto x = ones<int>({}, Cuda{});
  Graph::capture([&] { x += 1; }).replay();
  Event{}.record();
  return x.item() == 2 && !Cuda{}.properties().name.empty();
}

}  // namespace

int main() {
  if (!orders() || !factors() || !reduces_and_arranges() || !stores_and_lends() || !works(Cpu{})) return 1;
  if (Cuda::available() && !(works(Cuda{}) && replays())) return 1;
  try {
    load_npy("no such file.npy");
  } catch (const IoError&) {
    return 0;
  }
  return 1;
}
