#include "support/files.h"

namespace {

std::string version1(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size() % 256) + static_cast<char>(header.size() / 256) +
         header + data;
}

std::string with_fields(const std::string& descr, const std::string& shape, const std::string& data = "") {
  return version1("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n", data);
}

AnyTensor<> load_bytes(const std::string& bytes) { return load_from(bytes, load_npy); }

}  // namespace

DEVICE_TEST("every dtype and any view survives a save and a load") {
  const TemporaryDirectory directory;
  Draw draw(19);
  for (const DType dtype : all_dtypes) {
    if (dtype == DType::BFloat16) continue;
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{5}, Shape{3, 4, 2}, Shape::filled(16, 1)}) {
      const auto x = draw.strided(shape, dtype);
      save_npy(directory / "x.npy", mirror<D>(x));
      const auto loaded = load_npy((directory / "x.npy").string());
      CHECK(loaded.dtype() == dtype);
      CHECK(loaded.shape() == shape);
      CHECK(values(loaded) == values(x));
    }
  }
}

DEVICE_TEST("a large view is saved in pieces") {
  const TemporaryDirectory directory;
  const auto x = arange<int>(18000003, D{}).view({-1, 3}).transpose(0, 1);
  save_npy(directory / "x.npy", x);
  CHECK(sum(load_npy(directory / "x.npy") != x.to(Cpu{})).item() == 0);
}

HOST_TEST("save_npy writes the bytes that NumPy does") {
  const TemporaryDirectory directory;
  save_npy(directory / "x.npy", tensor<int16_t>({1, 258}));
  const std::string dict = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  CHECK(contents(directory / "x.npy") == version1(dict + std::string(117 - dict.size(), ' ') + "\n", "\1\0\2\1"s));
}

HOST_TEST("load_npy reads headers as other programs write them") {
  CHECK(values(load_bytes(version1("{\"shape\":(2L,2L),\"fortran_order\":True,\"descr\":\">u2\"}",
                                   "\0\1\0\2\0\3\1\0"s))) == Values{1, 3, 2, 256});
  const std::string header = "{'descr': '=i1',\r\n 'fortran_order': False, 'shape': ( 1 , )}";
  CHECK(values(load_bytes("\x93NUMPY\x03\x00"s + static_cast<char>(header.size()) + "\0\0\0"s + header + "\xff")) ==
        Values{-1});
  CHECK(sum(get<bool>(load_bytes(with_fields("'|b1'", "(3,)", "\0\1\xff"s)))).item() == 2);
  CHECK(values(load_bytes(with_fields("'|u1'", "()", "\7 and another array"))) == Values{7});
}

HOST_TEST("load_npy names what is wrong with a file") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\3\4 and so on", "zip archive"},
      {"\x93NUMPY\x04\x00\0\0"s, "version 4.0 is not supported"},
      {"\x93NUMPY\x02\x00\xff\xff\xff\x7f"s, "the header is too long"},
      {with_fields("'<f8'", "(1000000, 1000000)", "x"), "needs 8000000000000 bytes, but 1 are left"},
      {with_fields("'<f8'", "(4294967296, 4294967296)"), "overflows"},
      {with_fields("'<f8'", "(99999999999999999999,)"), "overflows"},
      {with_fields("'<f8'", "(-1,)"), "expected a size of 0 or more"},
      {with_fields("'<f8'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "more than 16 dimensions"},
      {with_fields("'<f16'", "()"), "'<f16' (long doubles) is not supported"},
      {with_fields("'|O'", "()"), "pickled Python objects"},
      {with_fields("'<U3'", "()"), "Unicode strings"},
      {with_fields("''", "()"), "the dtype '' is not supported"},
      {with_fields("[('a', '<f8')]", "()"), "structured dtype"},
      {version1("{'descr': '<f8', 'shape': ()}"), "lacks the key 'fortran_order'"},
      {version1("{'shape': (), 'shape': ()}"), "repeated key 'shape'"},
      {version1("{'descr': '<f8"), "expected a string"}};
  for (const auto& [bytes, cause] : cases) CHECK_FAILS(load_bytes(bytes), IoError, cause.c_str());

  const std::string whole = with_fields("'<i2'", "(2,)", "\1\0\2\0"s);
  for (size_t length = 1; length < whole.size(); ++length)
    CHECK_FAILS(load_bytes(whole.substr(0, length)), IoError, "truncated");
  const TemporaryDirectory directory;
  CHECK_FAILS(load_npy(directory / "{}.npy"), IoError, "{}.npy': No such file");
  CHECK_FAILS(load_npy(directory.path()), IoError, "it is a directory");
}

HOST_TEST("a failed save leaves the old file whole, and nothing else") {
  const TemporaryDirectory directory;
  const fs::path path = directory / "x.npy";
  save_npy(path, arange<int>(3));
  const std::string before = contents(path);
  CHECK_FAILS(save_npy(path, ones<BFloat16>({2})), IoError, "has no bfloat16");
  std::string failure;
  try {
    const FileSizeLimit limit(1000);
    save_npy(path, ones<double>({100000}));
  } catch (const IoError& error) {
    failure = error.what();
  }
  CHECK(failure.ends_with("x.npy': File too large"));
  CHECK_FAILS(save_npy(directory / "missing/x.npy", arange<int>(3)), IoError, "No such file");
  CHECK(contents(path) == before);
  CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 1);
}

HOST_TEST("saving keeps a file's permissions, and writes through a link") {
  const TemporaryDirectory directory;
  save_npy(directory / "x.npy", arange<int>(3));
  constexpr fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(directory / "x.npy", private_file);
  fs::create_symlink("x.npy", directory / "link.npy");
  save_npy(directory / "link.npy", arange<int>(2));
  CHECK(fs::is_symlink(directory / "link.npy"));
  CHECK(load_npy(directory / "x.npy").numel() == 2);
  CHECK(fs::status(directory / "x.npy").permissions() == private_file);
}

DATA_TEST("files that other programs wrote") {
  struct Known {
    std::string name;
    DType dtype;
    Shape shape;
    Wide total;
    Wide second;  ///< in row-major order
  };
  const std::vector<Known> files{
      {"win64python2", DType::Float64, {2}, 2, 1},
      {"example_f64_big_endian_fortran", DType::Float64, {2, 3, 4}, 276, 1},
      {"example_c64_big_endian_standard", DType::Complex128, {2, 3, 4}, {276, -276}, {1, -1}},
      {"example_bool_standard", DType::Bool, {2, 3, 4}, 14, 0},
      {"linspace", DType::Float64, {11}, 5.5, 0.1},
      {"rel_breitwigner_pdf_sample_data_ROOT", DType::Float64, {1203, 4}, 38765470.184627846, 0.00019094608071070962}};
  const auto load = [](const std::string& name) { return load_npy(data_file("npy/" + name + ".npy")).to(D{}); };
  for (const Known& known : files) {
    INFO(known.name);
    const auto x = load(known.name);
    CHECK(x.dtype() == known.dtype);
    CHECK(x.shape() == known.shape);
    CHECK(distance(values(sum(x)), {known.total}) <= 1e-14 * std::abs(known.total));
    CHECK(values(x)[1] == known.second);
  }
  CHECK(get<double>(load("data_float64_scalar_corder")).at({}) == 42);
  const auto sine = get<float>(load("matlab_sine_float32"));
  CHECK(sine.shape() == Shape{10000, 1});
  CHECK(std::abs(sum(cast<double>(sine)).item() - 640000.0001130515) < 1e-8);
  CHECK_FAILS(load("py2-objarr"), IoError, "pickled Python objects");
  CHECK_FAILS(load("stable-loc-scale-sample-data"), IoError, "structured dtype");
  CHECK_FAILS(load_npy(data_file("npy/AFIRO.npz")), IoError, "zip archive");
}
