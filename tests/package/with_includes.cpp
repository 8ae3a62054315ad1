#include <filesystem>
#include <format>
#include <iostream>
#include <map>
#include <string>
#include <tuple>
#include <vector>

import wick;

int main() {
  const std::filesystem::path path = "with_includes.npy";
  wick::save_npy(path, wick::sorted(wick::tensor<int>(std::vector{3, 1, 2})));
  const auto loaded = lazy(wick::load_npy(path));
  const auto [x, negated] = eval(loaded, -loaded);
  std::cout << x << '\n' << negated << '\n';
  wick::save_safetensors("with_includes.safetensors", {{"x", cat(split(x, 2))}}, {.metadata = {{"by", "wick"}}});
  if (wick::load_safetensors("with_includes.safetensors").metadata().at("by") != "wick") return 1;
  return std::format("{} {}", x, x.shape()) == "tensor([1, 2, 3], dtype=int32) [3]" ? 0 : 1;
}
