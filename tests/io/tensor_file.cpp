#include <future>
#include <map>

#include "support/files.h"

namespace {

using Names = std::vector<std::string>;

struct Format {
  void (*save)(const Path&, const NamedTensors&);
  TensorFile (*load)(const Path&);
  DType lacks;
};

const std::vector<Format> formats{
    {[](const Path& path, const NamedTensors& tensors) { save_npz(path, tensors); }, load_npz, DType::BFloat16},
    {[](const Path& path, const NamedTensors& tensors) { save_npz(path, tensors, {.compress = true}); }, load_npz,
     DType::BFloat16},
    {save_safetensors, load_safetensors, DType::Complex128}};

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

TensorFile safetensors_of(const std::string& header, const std::string& data = "") {
  return load_from(bytes_of<uint64_t>(header.size()) + header + data, load_safetensors);
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return std::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype, shape, offsets);
}

std::string npz_bytes(const NamedTensors& tensors, const NpzOptions& options = {}) {
  const TemporaryDirectory directory;
  save_npz(directory / "x", tensors, options);
  return contents(directory / "x");
}

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  REQUIRE(text.find(old) != std::string::npos);
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

template <class D>
void check_member(const TensorFile& file, const std::string& name, DType dtype, const Shape& shape, double total) {
  INFO(name);
  const auto x = file.at(name).to(D{});
  CHECK(x.dtype() == dtype);
  CHECK(x.shape() == shape);
  CHECK(std::abs(sum(cast<double>(x)).item() - total) <= 1e-14 * sum(abs(cast<double>(x))).item());
}

}  // namespace

DEVICE_TEST("named tensors of every dtype and any view survive a save and a load") {
  const TemporaryDirectory directory;
  Draw draw(70);
  for (const Format& format : formats) {
    std::vector<std::pair<std::string, AnyTensor<D>>> saved;
    Names names;
    for (const DType dtype : all_dtypes) {
      if (dtype == format.lacks) continue;
      for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{5}, Shape{3, 4, 2}}) {
        saved.emplace_back(names.emplace_back(std::format("{}/{}", dtype, shape)),
                           mirror<D>(draw.strided(shape, dtype)));
      }
    }
    format.save(directory / "x", saved);
    const TensorFile file = format.load(directory / "x");
    CHECK((file.names() == names));
    for (const auto& [name, x] : saved) {
      CHECK(file.at(name).dtype() == x.dtype());
      CHECK(file.at(name).shape() == x.shape());
      CHECK(values(file.at(name)) == values(x));
    }
    format.save(directory / "x", {});
    CHECK(format.load(directory / "x").names().empty());
    CHECK(file.at(names.front()).numel() == 1);  // the file that was opened, not its successor
  }
}

DEVICE_TEST("a large member is saved in pieces, and threads read it at once") {
  const TemporaryDirectory directory;
  const auto x = cast<int8_t>(arange<int>(9000003, D{}) % 101).view({-1, 3}).transpose(0, 1);
  for (const Format& format : formats) {
    format.save(directory / "x", {{"x", x}, {"flipped", x.to(Cpu{}).flip(1)}});
    const TensorFile file = format.load(directory / "x");
    auto other = std::async(std::launch::async, [file] { return file.at("flipped"); });
    CHECK(equal(file.at("x"), x.to(Cpu{})));
    CHECK(equal(other.get().flip(1), x.to(Cpu{})));
  }
}

HOST_TEST("names stay text") {
  const TemporaryDirectory directory;
  const auto x = ones<float>({1});
  for (const Format& format : formats) {
    for (const std::string name : {"", "a.npy", "a/", "\"}{,\n%s {}", "größe 尺寸", ".."}) {
      format.save(directory / "x", std::map<std::string, Tensor<float>>{{name, x}});
      const TensorFile file = format.load(directory / "x");
      CHECK((file.names() == Names{name}));
      CHECK(file.contains(name));
      CHECK_FALSE(file.contains("other"));
      CHECK_FAILS(file.at("other"), IoError, "cannot read 'other' from");
    }
    CHECK_FAILS(format.save(directory / "x", {{"a", x}, {"a", x}}), IoError, "the name 'a' is given twice");
    CHECK_FAILS(format.save(directory / "x", {{"\xff", x}}), IoError, "not UTF-8");
  }
  for (const std::string& name : {"/a"s, "../a"s, "a/../../b"s, "a\\b"s, "a\0b"s})
    CHECK_FAILS(save_npz(directory / "x", {{name, x}}), IoError, "must not start with '/'");
  CHECK_FAILS(save_npz(directory / "x", {{std::string(70000, 'a'), x}}), IoError, "too long");
  CHECK_FAILS(save_npz(directory / "x", {{"a", x}, {"a.npy", x}}), IoError, "cannot tell the names");
  CHECK_FAILS(save_npz(directory / "x", {{"__MACOSX/a", x}}), IoError, "is reserved");
  CHECK_FAILS(save_safetensors(directory / "x", {{"__metadata__", x}}), IoError, "is reserved");
  const Metadata metadata{{"a \"key\"", "two\nlines"}, {"", "\0"s}};
  save_safetensors(directory / "x", {{"x", x}}, {.metadata = metadata});
  CHECK((load_safetensors(directory / "x").metadata() == metadata));
}

HOST_TEST("a failed save of named tensors leaves the old file whole, and nothing else") {
  for (const Format& format : formats) {
    const TemporaryDirectory directory;
    format.save(directory / "x", {{"x", arange<int>(3)}});
    const std::string before = contents(directory / "x");
    CHECK_FAILS(format.save(directory / "x", {{"x", cast(ones<int>({1}), format.lacks)}}), IoError, "has no");
    const auto overfill = [&] {
      const FileSizeLimit limit(1000);
      format.save(directory / "x", {{"x", randn<double>({100000})}});
    };
    CHECK_FAILS(overfill(), IoError, "File too large");
    CHECK(contents(directory / "x") == before);
    CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 1);
    format.save(directory / "x", {{"x", arange<int>(3)}});
    CHECK(contents(directory / "x") == before);
  }
}

HOST_TEST("a damaged member of a .npz file does not block the others") {
  const std::string whole = npz_bytes({{"one", tensor<int>({0x41414141})}, {"two", tensor<int>({2})}});
  const TensorFile changed = load_from(replaced(whole, "AAAA", "AAAB"), load_npz);
  CHECK_FAILS(changed.at("one"), IoError, "CRC");
  CHECK(values(changed.at("two")) == Values{2});
  CHECK_FAILS(load_from(replaced(whole, "two", "one"), load_npz).at("one"), IoError, "several tensors of that name");
  CHECK_FAILS(load_from(replaced(whole, "(1,)", "(0,)"), load_npz).at("one"), IoError, "goes on after its data");
  CHECK_FAILS(load_from(replaced(whole, "(1,)", "(2,)"), load_npz).at("one"), IoError, "needs 8 bytes, but 4 are left");
  for (size_t length = 1; length < whole.size(); length += 7)
    CHECK_FAILS(load_from(whole.substr(0, length), load_npz), IoError, "archive");
  CHECK_FAILS(load_from("", load_npz), IoError, "the file is empty");
}

HOST_TEST("a zip entry that overstates its size is refused") {
  const std::string whole = npz_bytes({{"x", ones<uint8_t>({77})}});
  const std::string larger = replaced(whole, "(77,), }        ", "(4000000000,), }");
  // The stated size follows the compressed one.
  const std::string lying = replaced(larger, bytes_of(205) + bytes_of(205), bytes_of(205) + bytes_of(4000000128U));
  CHECK_FAILS(load_from(lying, load_npz).at("x"), IoError, "cannot read 'x'");
}

HOST_TEST("save_safetensors writes the format's bytes, with every tensor aligned") {
  const TemporaryDirectory directory;
  save_safetensors(directory / "x", {{"b", tensor<uint8_t>({7})}, {"a", tensor<int16_t>({258})}});
  const std::string header = R"({"b":{"data_offsets":[2,3],"dtype":"U8","shape":[1]},)"
                             R"("a":{"data_offsets":[0,2],"dtype":"I16","shape":[1]}}      )";
  CHECK(contents(directory / "x") == bytes_of<uint64_t>(112) + header + "\2\1\7");
}

HOST_TEST("load_safetensors names what is wrong with a file") {
  const std::string eight(8, '\0');
  const auto only = [](const std::string& text) { return "{" + text + "}"; };
  const std::vector<std::pair<std::string, std::string>> cases{
      {only(entry("x", "F32", "4", "0,8")), "needs 16 bytes, but its offsets span 8"},
      {only(entry("x", "F32", "4", "0,16")), "the data needs 16 bytes, but 8 are left"},
      {only(entry("x", "F32", "1", "0,4")), "4 bytes follow the last tensor"},
      {only(entry("x", "F32", "1", "4,8")), "starts at byte 4, but the data before it ends at 0"},
      {only(entry("x", "F32", "2", "0,8") + "," + entry("y", "F32", "1", "4,8")), "'y' starts at byte 4"},
      {only(entry("x", "F32", "4294967296,4294967296", "0,8")), "overflows"},
      {only(entry("x", "F32", "-2", "0,8")), "as its shape"},
      {only(entry("x", "F32", "2.0", "0,8")), "as its shape"},
      {only(entry("x", "F32", "2", "0,18446744073709551615")), "as its data_offsets"},
      {only(entry("x", "F32", "2", "8,0")), "two ascending data_offsets"},
      {R"({"x":{"shape":[]}})", "needs a string as its dtype"},
      {R"({"x":3})", "'x' is not a JSON object"},
      {R"({"__metadata__":{"a":1}})", "must hold only strings"},
      {R"({"x":{"shape":)" + std::string(100000, '['), "more than 256 parts"},
      {"[]", "not a JSON object"},
      {"{", "not valid JSON"}};
  for (const auto& [header, cause] : cases) CHECK_FAILS(safetensors_of(header, eight), IoError, cause.c_str());
  CHECK_FAILS(load_from(bytes_of<uint64_t>(99999999) + "{}", load_safetensors), IoError, "but 2 are left");
  CHECK_FAILS(load_from("version https and so on", load_safetensors), IoError, "not a .safetensors file");
  CHECK_FAILS(load_from("PK\3\4 and so on", load_safetensors), IoError, "it is a zip archive");
}

HOST_TEST("an unsupported tensor of a .safetensors file does not block the others") {
  const TensorFile file = safetensors_of("{\"__metadata__\":null," + entry("small", "F4", "2", "0,1") + "," +
                                             entry("mask", "BOOL", "2", "1,3") + "," +
                                             entry("deep", "U8", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "3,4") + "," +
                                             entry("odd", "I16", "", "4,6") + "}  ",
                                         "\0\0\7\0\2\1"s);
  CHECK((file.names() == Names{"small", "mask", "deep", "odd"}));
  CHECK_FAILS(file.at("small"), IoError, "the dtype 'F4' is not supported");
  CHECK_FAILS(file.at("deep"), IoError, "more than 16 dimensions");
  CHECK(sum(get<bool>(file.at("mask"))).item() == 1);
  CHECK(values(file.at("odd")) == Values{258});
}

DATA_TEST(".npz files that other programs wrote") {
  const TensorFile afiro = load_npz(data_file("npy/AFIRO.npz"));
  CHECK(afiro.names().size() == 7);
  check_member<D>(afiro, "c", DType::Float64, {32}, 8.2);
  check_member<D>(afiro, "obj", DType::Float64, {}, -464.75314286);
  check_member<D>(afiro, "A_ub", DType::Float64, {19, 32}, 22.419999999999998);
  check_member<D>(afiro, "A_eq", DType::Float64, {8, 32}, 2.9499999999999997);
  check_member<D>(afiro, "bounds", DType::Float64, {0}, 0);
  check_member<D>(afiro, "b_ub", DType::Float64, {19}, 1770);
  check_member<D>(afiro, "b_eq", DType::Float64, {8}, 44);

  const TensorFile carex = load_npz(data_file("npy/carex_19_data.npz"));
  check_member<D>(carex, "R", DType::UInt8, {2, 2}, 2);
  check_member<D>(carex, "Q", DType::UInt8, {60, 60}, 60);
  check_member<D>(carex, "B", DType::Float64, {60, 2}, 0);
  CHECK(get<double>(carex.at("A")).at({0, 30}) == 1);
  check_member<D>(load_npz(data_file("npy/degenerate_pointset.npz")), "c", DType::Float64, {9473, 2},
                  -1.1888146779999929);

  const TensorFile mixed = load_npz(data_file("npy/test.npz"));
  CHECK(mixed.names().size() == 19);
  CHECK_FAILS(mixed.at("__header__"), IoError, "cannot read '__header__'");
  CHECK_FAILS(mixed.at("__version__"), IoError, "byte strings");
  check_member<D>(mixed, "x5", DType::Float64, {64}, 1.6648773859038646);
  check_member<D>(mixed, "__globals__", DType::Float64, {0}, 0);
  CHECK_FAILS(load_npz(data_file("npy/linspace.npy")), IoError, "Not a zip archive");
}

DATA_TEST(".safetensors files that other programs wrote") {
  const TensorFile codes = load_safetensors(data_file("safetensors/jfk-codes.safetensors"));
  check_member<D>(codes, "codes", DType::Int64, {1, 2, 828}, 960640);
  CHECK(get<int64_t>(codes.at("codes")).at({0, 1, 0}) == 200);

  const TensorFile file = load_safetensors(data_file("safetensors/torch_all_dtypes.safetensors"));
  CHECK(file.names().size() == 36);
  CHECK((file.metadata() == Metadata{{"test", "metadata"}, {"version", "2.2"}}));
  const std::map<DType, double> totals{{DType::BFloat16, 11.530848026275635},
                                       {DType::Bool, 0},
                                       {DType::Float16, 1.9114913940429688},
                                       {DType::Float32, -11.746390495449305},
                                       {DType::Float64, 16.84212407362741},
                                       {DType::Int16, 5261},
                                       {DType::Int32, 5084},
                                       {DType::Int64, 5630},
                                       {DType::Int8, 4907},
                                       {DType::UInt8, 5844}};
  for (const auto& [dtype, total] : totals)
    check_member<D>(file, std::format("{}_357", dtype), dtype, {3, 5, 7}, total);
  for (const std::string& name : file.names()) {
    if (name.starts_with("float8")) CHECK(file.at(name).dtype() == DType::BFloat16);
  }
}

HOST_TEST("FP8 tensors are read as BFloat16") {
  const auto read = [](const std::string& dtype) {
    const AnyTensor<> x =
        safetensors_of("{" + entry("x", dtype, "2,4", "0,8") + "}", "\x00\x01\x38\x7c\x7e\x7f\x80\xc4"s).at("x");
    CHECK(x.dtype() == DType::BFloat16);
    CHECK(x.shape() == Shape{2, 4});
    return values(x);
  };
  constexpr double nan = not_a_number;
  CHECK(read("F8_E4M3") == Values{0, 0x1p-9, 1, 384, 448, nan, -0.0, -3});
  CHECK(read("F8_E5M2") == Values{0, 0x1p-16, 0.5, inf, nan, nan, -0.0, -4});
  CHECK(read("F8_E4M3FNUZ") == Values{0, 0x1p-10, 0.5, 192, 224, 240, nan, -1.5});
  CHECK(read("F8_E5M2FNUZ") == Values{0, 0x1p-17, 0.25, 32768, 49152, 57344, nan, -2});
  CHECK(read("F8_E8M0") == Values{0x1p-127, 0x1p-126, 0x1p-71, 0.125, 0.5, 1, 2, 0x1p69});
  CHECK_FAILS(safetensors_of("{" + entry("x", "F8_E5M2", "3", "0,2") + "}", "ab"), IoError, "is F8_E5M2 of shape [3]");
}

HOST_TEST("an index opens all shards of a checkpoint, and none outside its folder") {
  const TemporaryDirectory directory;
  const fs::path folder = directory / "model";
  fs::create_directories(folder / "more");
  save_safetensors(directory / "blob", {{"z", ones<float>({2})}, {"a", arange<int>(3)}},
                   {.metadata = {{"format", "pt"}}});
  fs::create_symlink("../blob", folder / "1.safetensors");  // as in a hub's cache
  save_safetensors(folder / "more/2.safetensors", {{"m", full<double>({}, 4)}, {"a", zeros<int>({1})}});
  const auto open = [&](const std::string& text) {
    std::ofstream(folder / "model.safetensors.index.json") << text;
    return load_safetensors(folder / "model.safetensors.index.json");
  };
  const TensorFile file = open(
      "\xef\xbb\xbf"
      R"({"weight_map": {"z": "1.safetensors", "m": "more/2.safetensors", "a": "1.safetensors"},)"
      "\r\n"
      R"("metadata": {"total_size": 28, "list": [1, {"a": 2}], "by": "x"}})");
  CHECK((file.names() == Names{"z", "m", "a"}));
  CHECK(values(file.at("a")) == Values{0, 1, 2});
  CHECK(values(file.at("m")) == Values{4});
  CHECK((file.metadata() == Metadata{{"by", "x"}, {"format", "pt"}, {"total_size", "28"}}));

  const auto naming = [&](const std::string& shard) { return open(R"({"weight_map": {"z": ")" + shard + "\"}}"); };
  for (const std::string& outside :
       {"../blob"s, "more/../../blob"s, (directory / "blob").string(), ""s, R"(1.safetensors\u0000)"s})
    CHECK_FAILS(naming(outside), IoError, "is not within the index's folder");
  CHECK_FAILS(naming("3.safetensors"), IoError, "its shard '3.safetensors'");
  CHECK_FAILS(naming("more/2.safetensors"), IoError, "has the tensor 'z', which it has not");
  CHECK_FAILS(open(R"({"weight_map": {"z": [1]}})"), IoError, "needs the name of a file for 'z'");
  CHECK_FAILS(open(R"({"weight_map": ["z"]})"), IoError, "not a JSON object");
  CHECK_FAILS(open(R"({"hidden_size": 768})"), IoError, "no weight_map");
  CHECK_FAILS(open(R"({"weight_map": {"z": "1.saf)"), IoError, "not valid JSON");
  std::string objects;
  while (objects.size() < 3000000) objects += "{},";
  CHECK(open(R"({"weight_map": {}, "x": [)" + objects + "[" + objects + "1]]}").names().empty());
  CHECK_FAILS(open(std::string(100000, '[')), IoError, "levels deep");
}
