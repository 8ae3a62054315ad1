// What a save leaves behind, and what an open file gives to other processes.
#include <fcntl.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <functional>
#include <set>
#include <thread>

#include "io/replacing_file.h"
//
#include "support/files.h"

namespace {

constexpr uid_t other_user = 12345;

std::set<std::string> names_in(const TemporaryDirectory& directory) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory.path())) names.insert(entry.path().filename());
  return names;
}

struct stat status_of(const fs::path& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return status;
}

/// The child's status is 0 if `work` returns true.
pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  std::signal(SIGTERM, SIG_DFL);
  try {
    _exit(work() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

int status_of_child(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

using Save = void (*)(const Path&, const NamedTensors&);
using Load = TensorFile (*)(const Path&);
const std::vector<std::pair<Save, Load>> archive_formats{
    {save_safetensors, load_safetensors},
    {[](const Path& path, const NamedTensors& tensors) { save_npz(path, tensors); }, load_npz}};

}  // namespace

HOST_TEST("child processes and threads read an open file at once") {
  const TemporaryDirectory directory;
  NamedTensors tensors;
  for (int number = 0; number < 20; ++number) tensors.add(std::to_string(number), full<int>({5000}, number));
  for (const auto& [save, load] : archive_formats) {
    save(directory / "file", tensors);
    const TensorFile file = load(directory / "file");
    const auto reads_well = [&] {
      bool is_right = true;
      for (int round = 0; round < 400; ++round)
        is_right &= equal(file.at(std::to_string(round * 7 % 20)), full<int>({5000}, round * 7 % 20));
      return is_right;
    };
    const std::array children{start_child(reads_well), start_child(reads_well)};
    const std::jthread beside([&] { CHECK(reads_well()); });
    CHECK(reads_well());
    for (const pid_t child : children) CHECK(status_of_child(child) == 0);
  }
}

HOST_TEST("an open file that is overwritten in place is an error, and one that is replaced stays as it was") {
  const TemporaryDirectory directory;
  for (const auto& [save, load] : archive_formats) {
    save(directory / "twos", {{"x", full<int>({9000}, 2)}});
    const std::string twos = contents(directory / "twos");
    save(directory / "file", {{"x", ones<int>({9000})}});
    const TensorFile replaced = load(directory / "file");
    save(directory / "file", {{"x", zeros<int>({9000})}});
    CHECK(equal(replaced.at("x"), ones<int>({9000})));
    const TensorFile overwritten = load(directory / "file");
    std::ofstream(directory / "file", std::ios::binary | std::ios::in) << twos;
    CHECK_FAILS(overwritten.at("x"), IoError, "changed while it was open");
  }
}

DEVICE_TEST("a save keeps links, and a failed one keeps their contents") {
  const TemporaryDirectory directory;
  const auto x = arange<int>(5000, D{});
  fs::create_symlink("second", directory / "first");
  fs::create_symlink("target", directory / "second");
  save_npy(directory / "first", x);
  CHECK(fs::is_symlink(directory / "first"));
  CHECK(values(load_npy(directory / "target")) == values(x));

  fs::create_hard_link(directory / "target", directory / "twin");
  for (const int64_t count : {9000, 10}) {
    save_npy(directory / "first", ones<int>({count}, D{}));
    CHECK(values(load_npy(directory / "twin")) == Values(count, 1));
    CHECK(fs::file_size(directory / "twin") == 128 + 4 * count);
  }
  const FileSizeLimit limit(1000);
  CHECK_FAILS(save_npy(directory / "target", x), IoError, "File too large");
  CHECK(values(load_npy(directory / "twin")) == Values(10, 1));
  CHECK((names_in(directory) == std::set<std::string>{"first", "second", "target", "twin"}));
  fs::create_symlink("loop", directory / "loop");
  CHECK_FAILS(save_npy(directory / "loop", x), IoError, "symbolic links");
}

HOST_TEST("a save keeps the mode and the extended attributes") {
  const TemporaryDirectory directory;
  const fs::path path = directory / "x.npz";
  save_npz(path, {});
  REQUIRE(chmod(path.c_str(), 0640) == 0);
  const bool has_attributes = setxattr(path.c_str(), "user.origin", "lab", 3, 0) == 0;
  save_npz(path, {{"x", ones<int>({3})}});
  CHECK((status_of(path).st_mode & ALLPERMS) == 0640);
  CHECK(getxattr(path.c_str(), "user.origin", nullptr, 0) == (has_attributes ? 3 : -1));
}

TEST_CASE("a save keeps the owner" * doctest::test_suite("cpu") * doctest::skip(geteuid() != 0)) {
  const TemporaryDirectory directory;
  const fs::path path = directory / "x.npy";
  save_npy(path, zeros<int>({3}));
  REQUIRE(chown(path.c_str(), other_user, other_user + 1) == 0);
  REQUIRE(chmod(path.c_str(), 0666) == 0);
  save_npy(path, ones<int>({3}));
  // A third user can give no file away, and may or may not write the folder.
  for (const int mode : {0777, 0755}) {
    REQUIRE(chmod(directory.path().c_str(), mode) == 0);
    CHECK(status_of_child(start_child([&] {
            if (setuid(other_user + 2) == 0) save_npy(path, full<int>({3}, mode));
            return true;
          })) == 0);
    CHECK(values(load_npy(path)) == Values(3, mode));
    CHECK(std::pair(status_of(path).st_uid, status_of(path).st_gid) == std::pair(other_user, other_user + 1));
    CHECK(names_in(directory).size() == 1);
  }
}

HOST_TEST("a process that is ended during a save leaves the old file, and no draft") {
  const TemporaryDirectory directory;
  save_npy(directory / "x", ones<int>({3}));
  for (const int format : {0, 1}) {
    const pid_t child = start_child([&] {
      // The signal comes from the write that passes the limit.
      const FileSizeLimit limit(100000);
      std::signal(SIGXFSZ, [](int) { raise(SIGTERM); });
      format == 0 ? save_npy(directory / "x", zeros<int>({1 << 20}))
                  : save_npz(directory / "x", {{"x", zeros<int>({1 << 20})}});
      return true;
    });
    CHECK(WTERMSIG(status_of_child(child)) == SIGTERM);
    CHECK(values(load_npy(directory / "x")) == Values{1, 1, 1});
    CHECK(names_in(directory).size() == 1);
  }
}

HOST_TEST("where a draft must have a name, the next save removes one that was left") {
  const TemporaryDirectory directory;
  const std::string path = directory / "x";
  status_of_child(start_child([&]() -> bool {
    const detail::ReplacingFile left(path, false);
    _exit(0);
  }));
  CHECK(names_in(directory).size() == 1);
  {
    detail::ReplacingFile first(path, false);
    detail::ReplacingFile second(path, false);
    CHECK(names_in(directory).size() == 2);
    first.write("first");
    second.write("second");
    first.commit();
    CHECK(contents(path) == "first");
  }
  CHECK((names_in(directory) == std::set<std::string>{"x"}));
}
