// Everyday calls, one case of each, as ordinary_peers.py has them. Include it after measure.h and `import wick;`.
#pragma once

template <Device D>
std::map<std::string, std::function<void(const std::vector<AnyTensor<D>>&)>> ordinary_operations(int64_t k) {
  using X = const std::vector<AnyTensor<D>>&;
  return {
      {"where", [](X x) { return where(x[0], x[1], x[2]); }},
      {"clamp", [](X x) { return clamp(x[0], {.min = -1, .max = 1}); }},
      {"pow", [](X x) { return pow(x[0], 2.5); }},
      {"tanh", [](X x) { return tanh(x[0]); }},
      {"lerp", [](X x) { return lerp(x[0], x[1], 0.3); }},
      {"remainder", [](X x) { return remainder(x[0], 7); }},
      {"isclose", [](X x) { return isclose(x[0], x[1]); }},
      {"to_float", [](X x) { return cast<float>(x[0]); }},
      {"flip_last", [](X x) { return x[0].flip(-1).contiguous(); }},
      {"roll_last", [](X x) { return roll(x[0], {5}, {.dim = -1}); }},
      {"repeat", [](X x) { return repeat(x[0], {2, 2}); }},
      {"stack_last", [](X x) { return stack(x, {.dim = -1}); }},
      {"masked_fill", [](X x) { return masked_fill(x[0], x[1], 0); }},
      {"take", [](X x) { return take(x[0], x[1]); }},
      {"scatter_last", [](X x) { return scatter(x[0], -1, x[1], x[2]); }},
      {"index_copy", [](X x) { return index_copy(x[0], 0, x[1], x[2]); }},
      {"index_select_last", [](X x) { return index_select(x[0], -1, x[1]); }},
      {"prod_last", [](X x) { return prod(x[0], {.dim = -1}); }},
      {"max_last", [](X x) { return max(x[0], {.dim = -1}); }},
      {"norm1_last", [](X x) { return norm(x[0], {.p = 1, .dim = -1}); }},
      {"stddev_first", [](X x) { return stddev(x[0], {.dim = 0}); }},
      {"any_last", [](X x) { return any(x[0], {.dim = -1}); }},
      {"count_nonzero", [](X x) { return count_nonzero(x[0]); }},
      {"mean_middle", [](X x) { return mean(x[0], {.dim = 1}); }},
      {"cumprod_last", [](X x) { return cumprod(x[0]); }},
      {"log_softmax_last", [](X x) { return log_softmax(x[0]); }},
      {"cummax_last", [](X x) { return cummax(x[0]); }},
      {"kthvalue", [k](X x) { return kthvalue(x[0], k); }},
      {"randint", [](X x) { return randint(0, 1000, x[0].shape(), D{}); }},
      {"randperm", [](X x) { return randperm(x[0].numel(), D{}); }},
      {"bernoulli", [](X x) { return bernoulli(x[0]); }},
      {"multinomial", [](X x) { return multinomial(x[0], 1); }},
      {"outer", [](X x) { return outer(x[0], x[1]); }},
      {"dot", [](X x) { return dot(x[0], x[1]); }},
      {"diag", [](X x) { return diag(x[0]); }},
      {"solve_triangular", [](X x) { return solve_triangular(x[0], x[1], {.upper = false}); }},
      {"slogdet", [](X x) { return slogdet(x[0]); }},
      {"pinv", [](X x) { return pinv(x[0]); }},
      {"eigvalsh", [](X x) { return eigvalsh(x[0]); }},
      {"svdvals", [](X x) { return svdvals(x[0]); }},
  };
}
