// Reads a file and writes views of its tensors, for files.py to compare with other libraries.
// usage: wick_convert INPUT OUTPUT [compress | dense]
#include <complex>
#include <exception>
#include <iostream>
#include <string>

import wick;
using namespace wick;

namespace {

void convert_tensors(const std::string& input, const std::string& output, bool compress) {
  const TensorFile file = input.ends_with(".npz") ? load_npz(input) : load_safetensors(input);
  NamedTensors views;
  for (const std::string& name : file.names()) {
    const AnyTensor<> x = file.at(name);
    views.add(name, x.ndim() > 0 ? x.transpose(0, -1).flip(0) : x);
  }
  if (output.ends_with(".npz")) return save_npz(output, views, {.compress = compress});
  save_safetensors(output, views, {.metadata = file.metadata()});
}

void convert_matrix(const std::string& input, const std::string& output, bool dense) {
  const auto transposed = load_matrix_market<std::complex<double>>(input).transpose(0, 1);
  dense ? save_matrix_market(output, transposed.to_dense()) : save_matrix_market(output, transposed);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw ValueError("usage: wick_convert INPUT OUTPUT [compress | dense]");
  (std::string(argv[1]).ends_with(".mtx") ? convert_matrix : convert_tensors)(argv[1], argv[2], argc > 3);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
