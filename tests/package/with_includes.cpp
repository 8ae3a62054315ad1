#include <filesystem>
#include <format>
#include <iostream>
#include <tuple>
#include <vector>

import wick;

int main() {
  const std::filesystem::path path = "with_includes.npy";
  wick::save_npy(path, wick::sorted(wick::tensor<int>(std::vector{3, 1, 2})));
  const auto loaded = lazy(wick::load_npy(path));
  const auto [x, negated] = eval(loaded, -loaded);
  std::cout << x << '\n' << negated << '\n';
  return std::format("{} {}", x, x.shape()) == "tensor([1, 2, 3], dtype=int32) [3]" ? 0 : 1;
}
