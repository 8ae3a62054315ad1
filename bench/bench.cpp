// wick's side of bench/run. The first argument is the device. With a folder as the second, each case is not timed, but
// leaves its inputs and results there.
#include <cstdlib>
#include <limits>
#include <map>
#include <optional>

#include "measure.h"

import wick.signal;
using namespace wick;

#include "jobs.h"
#include "matrices.h"
#include "ordinary.h"
#include "signals.h"

namespace {

template <Device D>
using Inputs = std::vector<AnyTensor<D>>;

void apply_chain(const Tensor<float, Cuda>& a, const Tensor<float, Cuda>& b, const Tensor<float, Cuda>& c) {
  apply3(a, b, c, "x = 2 / (1 + expf(-(x * y + z))) - x");
}

void apply_chain(const Tensor<float>& a, const Tensor<float>& b, const Tensor<float>& c) {
  apply3(a, b, c, [](float& x, float y, float z) { x = 2 / (1 + std::exp(-(x * y + z))) - x; });
}

auto written_norm(const Lazy auto& x) {
  const auto centred = x - x.mean(-1);
  return centred * rsqrt((centred * centred).mean(-1) + 1e-5);
}

auto unit_rows(const Lazy auto& x) { return x * rsqrt((x * x).sum(-1)); }

auto min_max_rows(const Lazy auto& x) { return (x - x.amin(-1)) / (x.amax(-1) - x.amin(-1)); }

auto standard_columns(const Lazy auto& x) { return (x - x.mean(0)) * rsqrt(x.var(0)); }

/// As "nearest", written out for x, y and z.
template <Device D>
auto nearest_by_axis(const AnyTensor<D>& queries, const AnyTensor<D>& points) {
  const auto square = [&](int64_t axis) {
    const auto gap = lazy(queries.select(1, axis).unsqueeze(1)) - points.select(1, axis);
    return gap * gap;
  };
  return argmin(square(0) + square(1) + square(2), {.dim = 1});
}

auto laplacian(const Lazy auto& u) {
  const Slice before{.stop = -2};
  const Slice inner{1, -1};
  const Slice after{.start = 2};
  return u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after) - u(inner, inner) * 4;
}

template <Device D>
std::map<std::string, std::function<void(const Inputs<D>&)>> operations(int64_t k) {
  using X = const Inputs<D>&;
  return {
      {"copy", [](X x) { return x[0].clone(); }},
      {"add", [](X x) { return x[0] + x[1]; }},
      {"add_transposed", [](X x) { return x[0] + x[1].transpose(0, 1); }},
      {"add_misaligned", [](X x) { return x[0][Slice{.start = 1}] + x[1][Slice{.stop = -1}]; }},
      {"exp", [](X x) { return exp(x[0]); }},
      {"fused", [](X x) { return eval(sigmoid(lazy(x[0]) * x[1] + x[2]) * 2 - x[0]); }},
      {"apply", [](X x) { apply_chain(get<float>(x[0]), get<float>(x[1]), get<float>(x[2])); }},
      {"less", [](X x) { return x[0] < x[1]; }},
      {"to_half", [](X x) { return cast<Half>(x[0]); }},
      {"transpose", [](X x) { return x[0].transpose(0, 1).contiguous(); }},
      {"channels_last", [](X x) { return x[0].permute({0, 2, 3, 1}).contiguous(); }},
      {"sum", [](X x) { return sum(x[0]); }},
      {"sum_first", [](X x) { return sum(x[0], {.dims = {0}}); }},
      {"sum_last", [](X x) { return sum(x[0], {.dims = {-1}}); }},
      {"sum_channels", [](X x) { return sum(x[0], {.dims = {0, 2, 3}}); }},
      {"squared_distance", [](X x) { return sum((lazy(x[0]) - x[1]) * (lazy(x[0]) - x[1])); }},
      {"amax", [](X x) { return amax(x[0]); }},
      {"argmax", [](X x) { return argmax(x[0]); }},
      {"argmax_first", [](X x) { return argmax(x[0], {.dim = 0}); }},
      {"argmax_last", [](X x) { return argmax(x[0], {.dim = -1}); }},
      {"var", [](X x) { return var(x[0]); }},
      {"var_first", [](X x) { return var(x[0], {.dims = {0}}); }},
      {"var_last", [](X x) { return var(x[0], {.dims = {-1}}); }},
      {"norm", [](X x) { return norm(x[0]); }},
      {"logsumexp_last", [](X x) { return logsumexp(x[0], {.dims = {-1}}); }},
      {"cumsum_first", [](X x) { return cumsum(x[0], {.dim = 0}); }},
      {"cumsum_last", [](X x) { return cumsum(x[0]); }},
      {"softmax_first", [](X x) { return softmax(x[0], {.dim = 0}); }},
      {"softmax_last", [](X x) { return softmax(x[0]); }},
      {"layer_norm", [](X x) { return layer_norm(x[0], x[1], x[2]); }},
      {"rms_norm", [](X x) { return rms_norm(x[0], x[1]); }},
      {"var_mean_last", [](X x) { return var_mean(x[0], {.dims = {-1}}); }},
      {"written_norm", [](X x) { return eval(written_norm(lazy(x[0]))); }},
      {"masked_softmax", [](X x) { return softmax(where(lazy(x[1]) > 0, lazy(x[0]) * 0.125, -1e4)); }},
      {"nearest", [](X x) { return argmin(pow(lazy(x[0].unsqueeze(1)) - x[1], 2).sum(-1), {.dim = 1}); }},
      {"nearest_by_axis", [](X x) { return nearest_by_axis(x[0], x[1]); }},
      {"unit_rows", [](X x) { return eval(unit_rows(lazy(x[0]))); }},
      {"min_max_rows", [](X x) { return eval(min_max_rows(lazy(x[0]))); }},
      {"standard_columns", [](X x) { return eval(standard_columns(lazy(x[0]))); }},
      {"residual_norm", [](X x) { return rms_norm(lazy(x[0]) + x[1], x[2]); }},
      {"stencil", [](X x) { return eval(laplacian(lazy(x[0]))); }},
      {"cross", [](X x) { return cross(x[0], x[1]); }},
      {"relu", [](X x) { return relu(x[0]); }},
      {"gelu", [](X x) { return gelu(x[0]); }},
      {"silu", [](X x) { return silu(x[0]); }},
      {"attention", [](X x) { return scaled_dot_product_attention(x[0], x[1], x[2]); }},
      {"causal_attention", [](X x) { return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true}); }},
      {"masked_attention", [](X x) { return scaled_dot_product_attention(x[0], x[1], x[2], x[3]); }},
      {"gather_first", [](X x) { return gather(x[0], 0, x[1]); }},
      {"gather_last", [](X x) { return gather(x[0], -1, x[1]); }},
      {"index_select", [](X x) { return index_select(x[0], 0, x[1]); }},
      {"index_add", [](X x) { index_add(x[0], 0, x[1], x[2]); }},
      {"index_add_any_order", [](X x) { index_add(x[0], 0, x[1], x[2], {.deterministic = false}); }},
      {"masked_select", [](X x) { return masked_select(x[0], x[0] > 0); }},
      {"scatter_add", [](X x) { scatter_add(x[0], 0, x[1], x[2]); }},
      {"nonzero", [](X x) { return nonzero(x[0]); }},
      {"bincount", [](X x) { return bincount(x[0]); }},
      {"weighted_bincount", [](X x) { return bincount(x[0], x[1]); }},
      {"cat_first", [](X x) { return cat(x); }},
      {"cat_last", [](X x) { return cat(x, {.dim = -1}); }},
      {"tril", [](X x) { return tril(x[0]); }},
      {"rand", [](X x) { return rand_like(x[0]); }},
      {"randn", [](X x) { return randn_like(x[0]); }},
      {"sort", [](X x) { return sort(x[0]); }},
      {"sort_cub", [](X x) { return sort(x[0], {.method = SortMethod::Cub}); }},
      {"sort_first", [](X x) { return sort(x[0], {.dim = 0}); }},
      {"sort_middle", [](X x) { return sort(x[0], {.dim = 1}); }},
      {"sort_descending", [](X x) { return sort(x[0], {.descending = true}); }},
      {"sort_by_key", [](X x) { return sort_by_key(x[0], x[1]); }},
      {"ragged", [](X x) { return segmented_sort(x[0], x[1]); }},
      {"topk", [k](X x) { return topk(x[0], k); }},
      {"topk_first", [k](X x) { return topk(x[0], k, {.dim = 0}); }},
      {"median", [](X x) { return median(x[0], {.dim = -1}); }},
      {"median_first", [](X x) { return median(x[0], {.dim = 0}); }},
      {"quantile", [](X x) { return quantile(x[0], 0.3, {.dim = -1}); }},
      {"mode", [](X x) { return mode(x[0]); }},
      {"unique", [](X x) { return unique(x[0]); }},
      {"unique_consecutive", [](X x) { return unique_consecutive(x[0]); }},
      {"reduce_by_key", [](X x) { return reduce_by_key(x[0], x[1]); }},
      {"max_by_key", [](X x) { return reduce_by_key(x[0], x[1], {Reduce::Max}); }},
      {"histogram", [k](X x) { return histogram(x[0], k); }},
      {"cdist", [](X x) { return cdist(x[0], x[1]); }},
      {"knn", [k](X x) { return knn(x[0], x[1], k); }},
      {"knn_self", [k](X x) { return knn(x[0], x[0], k); }},
      {"searchsorted", [](X x) { return searchsorted(x[0], x[1]); }},
      {"sorted", [](X x) { return sorted(x[0]); }},
      {"argsort", [](X x) { return argsort(x[0]); }},
  };
}

/// The inputs are the indices and values of a square matrix, and perhaps a dense factor.
template <Device D>
std::function<void()> sparse_operation(const Case& given, const Inputs<D>& x) {
  const auto entries = sparse_coo(x[0], get<float>(x[1]), {given.parameter, given.parameter});
  if (given.operation == "sparse_coalesce") return [entries] { (void)entries.coalesce().indices(); };
  if (given.operation == "sparse_square") return [matrix = to_csr(entries)] { (void)matmul(matrix, matrix); };
  const bool deterministic = given.operation == "sparse_matmul";
  return [=, matrix = to_csr(entries)] { (void)matmul(matrix, x[2], {.deterministic = deterministic}); };
}

DType dtype_named(const std::string& name) {
  for (int index = 0; index <= static_cast<int>(DType::Complex128); ++index) {
    if (name_of(static_cast<DType>(index)) == name) return static_cast<DType>(index);
  }
  throw ValueError("no dtype is called " + name);
}

/// The same as `shape_values` in peers.py.
template <Device D>
Tensor<float, D> shape_values(const Tensor<float, D>& normal, const std::string& kind) {
  if (kind == "symmetric") return normal + normal.transpose(-2, -1);
  if (kind == "positive")
    return normal + normal.transpose(-2, -1) + eye<float>(normal.size(-1), D{}) * (normal.size(-1) + 20);
  if (kind == "lower") return tril(normal) + eye<float>(normal.size(-1), D{}) * (normal.size(-1) + 20);
  if (kind == "small") return normal / normal.size(-1);
  if (kind == "chances") return sigmoid(normal);
  if (kind == "relu") return maximum(normal, 0);
  if (kind == "wide") return normal * (1 << 28);
  if (kind == "rising") return sorted(normal);
  if (kind == "falling") return -sorted(normal);
  if (kind == "constant") return normal * 0 + 1;
  if (kind == "few") return floor(normal * 2);
  if (kind == "masked") return where(normal < 0, -std::numeric_limits<float>::infinity(), normal);
  if (kind == "clustered") return where(abs(normal) > 2.5, normal * 1e30, normal * 1e-4 + 1);
  return normal;
}

template <Device D>
AnyTensor<D> make_input(const std::string& description) {
  const std::vector<std::string> fields = split(description, ':');
  Shape shape;
  for (const std::string& size : split(fields.at(1), 'x')) shape.push_back(std::stoll(size));
  const std::string& kind = fields.at(2);
  if (kind.starts_with("below")) return randint(0, std::stoll(kind.substr(5)), shape, D{});
  if (kind.starts_with("codes")) return randint(0, std::stoll(kind.substr(5)), shape, D{}) * 0x9e3779b97f;
  if (kind.starts_with("hot"))
    return where(rand<float>(shape, D{}) < 0.99, 0, randint(0, std::stoll(kind.substr(3)), shape, D{}));
  if (kind == "bits") return randint(-(int64_t{1} << 62), int64_t{1} << 62, shape, D{});
  if (kind == "file") return cast(load_npy(std::getenv("WICK_BENCH_FILE")), dtype_named(fields.at(0))).to(D{});
  const auto values = kind == "uniform" ? rand<float>(shape, D{}) * 100 : shape_values(randn<float>(shape, D{}), kind);
  return cast(values.contiguous(), dtype_named(fields.at(0)));
}

template <Device D>
Inputs<D> make_inputs(const Case& given) {
  Inputs<D> inputs;
  for (const std::string& description : given.inputs) inputs.push_back(make_input<D>(description));
  if (given.operation == "ragged") {
    inputs.emplace_back(tensor<int64_t>(power_law_offsets(inputs[0].numel(), given.parameter), D{}));
  }
  if (given.operation == "solve" || given.operation == "inv") {
    // One random float matrix in some millions is singular to working precision, and would end the run.
    const auto is_singular = (slogdet(inputs[0]).sign == 0).unsqueeze(-1).unsqueeze(-1);
    inputs[0].assign(where(is_singular, eye<float>(inputs[0].size(-1), D{}), inputs[0]));
  }
  return inputs;
}

template <Device D>
double time_case(const Case& given) {
  const Inputs<D> inputs = make_inputs<D>(given);
  const auto wait = [] { D{}.synchronize(); };
  if (given.operation.starts_with("job")) return median_milliseconds(job<D>(given, inputs), wait);
  if (given.operation.starts_with("sparse")) return median_milliseconds(sparse_operation<D>(given, inputs), wait);
  if (given.operation == "upload")
    return median_milliseconds([host = inputs[0].to(Cpu{})] { (void)host.to(D{}); }, wait);
  if (given.operation == "download") return median_milliseconds([&] { (void)inputs[0].to(Cpu{}); }, wait);
  auto all = operations<D>(given.parameter);
  all.merge(signal_operations<D>(given.parameter));
  all.merge(ordinary_operations<D>(given.parameter));
  for (const auto& [name, operation] : matrix_operations<D>()) all.emplace(name, operation);
  return median_milliseconds([&, operation = all.at(given.operation)] { operation(inputs); }, wait);
}

/// Returns the number of results.
template <Device D>
double save_case(const Case& given, const std::string& folder) {
  const auto save = [&](const std::string& name, const Inputs<D>& tensors) {
    const std::string prefix = folder + "/" + name;
    for (size_t index = 0; index < tensors.size(); ++index)
      save_npy(prefix + std::to_string(index) + ".npy", tensors[index]);
    return static_cast<double>(tensors.size());
  };
  const Inputs<D> inputs = make_inputs<D>(given);
  save("input", inputs);
  return save("result", matrix_operations<D>().at(given.operation)(inputs));
}

template <Device D>
void serve_on(const std::vector<std::string>& arguments) {
  serve([&](const Case& given) {
    return arguments.size() > 1 ? save_case<D>(given, arguments[1]) : time_case<D>(given);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  (!arguments.empty() && arguments[0] == "cuda" ? serve_on<Cuda> : serve_on<Cpu>)(arguments);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
