#include <filesystem>
#include <format>
#include <iostream>
#include <vector>

import wick;

int main() {
  const std::filesystem::path path = "with_includes.npy";
  wick::save_npy(path, wick::sorted(wick::tensor<int>(std::vector{3, 1, 2})));
  const wick::AnyTensor<> x = wick::load_npy(path);
  std::cout << x << '\n';
  return std::format("{} {}", x, x.shape()) == "tensor([1, 2, 3], dtype=int32) [3]" ? 0 : 1;
}
