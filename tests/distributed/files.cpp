#include "support/files.h"
//
#include "sharded.h"

namespace {

/// Rank 0's, which lasts until all are done with it.
class SharedDirectory {
 public:
  SharedDirectory() {
    const std::string own = directory_.path();
    const auto letters = broadcast(World{}, tensor<uint8_t>(std::vector<uint8_t>(own.begin(), own.end()))).to_vector();
    path_ = std::string(letters.begin(), letters.end());
  }
  SharedDirectory(const SharedDirectory&) = delete;
  SharedDirectory& operator=(const SharedDirectory&) = delete;
  ~SharedDirectory() { World{}.barrier(); }  // NOLINT(bugprone-exception-escape)

  fs::path operator/(const std::string& name) const { return path_ / name; }

  /// By rank 0, between barriers.
  fs::path write(const std::string& name, const std::string& bytes) const {
    World{}.barrier();
    if (World{}.rank() == 0) std::ofstream(path_ / name, std::ios::binary) << bytes;
    World{}.barrier();
    return path_ / name;
  }

 private:
  TemporaryDirectory directory_;
  fs::path path_;
};

}  // namespace

DEVICE_TEST("shards are saved as the file of the whole tensor, and loaded from it, with no rows sent") {
  const World world;
  const SharedDirectory shared;
  const TemporaryDirectory own;
  Draw draw(235);
  for (const Shape& shape : {Shape{1000, 3}, Shape{2}, Shape{0, 4}, Shape{7, 0}, Shape{11, 2, 2}}) {
    const AnyTensor<> whole = draw.strided(shape, draw.one_of<DType>({DType::Bool, DType::Int16, DType::Complex128}));
    const AnySharded<D> x = spread<D>(draw, whole);
    CHECK(bytes_sent([&] { save_npy(shared / "x.npy", x); }) < 300);
    save_npy(own / "x.npy", whole);
    CHECK(contents(shared / "x.npy") == contents(own / "x.npy"));
    CHECK(bits(load_npy(world, shared / "x.npy", device_of<D>(world)).gather()) == bits(whole));
    CHECK(bytes_sent([&] { static_cast<void>(load_npy(world, shared / "x.npy")); }) == 0);
  }
}

DEVICE_TEST("load_npy takes Fortran's order and either byte order, and widens but never narrows") {
  const World world;
  const SharedDirectory shared;
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (3, 2), }\n";
  const std::string bytes =
      "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + "\0\1\0\2\0\3\1\0\2\0\3\0"s;
  const fs::path path = shared.write("x.npy", bytes);
  CHECK(values(load_npy<float>(world, path, device_of<D>(world)).gather()) == Values{1, 256, 2, 512, 3, 768});
  CHECK_FAILS(load_npy<int8_t>(world, path), DTypeError, "holds int16, of which int8 would lose values");
  CHECK_FAILS(load_npy<int>(world, shared.write("x.npy", bytes.substr(0, bytes.size() - 1))), IoError, "truncated");
  if (world.size() > 1) CHECK_FAILS(load_npy<int>(world, shared / std::to_string(world.rank())), ValueError, "path");
  CHECK_FAILS(load_npy<int>(world, shared / "none.npy"), IoError, "none.npy");
}

DEVICE_TEST("a save that fails on one rank leaves the old file, and nothing beside it") {
  const World world;
  const SharedDirectory shared;
  const fs::path path = shared.write("x.npy", "old");
  const auto x = shard(world, ones<float>({5000}, device_of<D>(world)));
  {
    std::optional<FileSizeLimit> limit;
    if (world.rank() == world.size() - 1) limit.emplace(1000);
    CHECK_FAILS(save_npy(path, x), IoError, "cannot write");
  }
  world.barrier();
  CHECK(contents(path) == "old");
  CHECK(std::distance(fs::directory_iterator(path.parent_path()), {}) == 1);
  CHECK_FAILS(save_npy(shared / "none/x.npy", x), IoError, "none/x.npy");
  CHECK_FAILS(save_npy(path, x.map([](const auto& rows) { return cast<BFloat16>(rows); })), Error, "bfloat16");
}
