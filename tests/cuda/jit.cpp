// NVRTC needs no GPU, so these run everywhere.
#include <fstream>

#include "backend/dispatch.h"
#include "jit/disk_cache.h"
#include "jit/jit.h"
#include "pointwise/kernels.h"
//
#include "support/testing.h"

namespace fs = std::filesystem;
using namespace wick::detail;
using cuda::DiskCache;

namespace {

bool is_machine_code(const std::string& image) { return image.starts_with("\177ELF"); }

/// One program that calls every function defined for `dtype`.
Program every_function(DType dtype) {
  Program program{.steps = {{Step::Action::Input, dtype, {0}}, {Step::Action::Input, DType::Bool, {1}}},
                  .results = {},
                  .constants = {}};
  for (size_t index = 0; index < signatures.size(); ++index) {
    const Signature& signature = signatures.at(index);
    if (!takes(signature, dtype)) continue;
    Step call{Step::Action::Call, dtype, {}, static_cast<FunctionId>(index)};
    if (signature.typing == Typing::Selection) call.arguments[0] = 1;
    if (signature.typing == Typing::Comparison) call.dtype = DType::Bool;
    if (signature.typing == Typing::Magnitude) call.dtype = real_dtype(dtype);
    program.steps.push_back(call);
  }
  program.results = {static_cast<StepIndex>(program.steps.size() - 1)};
  return program;
}

}  // namespace

HOST_TEST("the generated source of every function and dtype compiles") {
  for (const DType dtype : all_dtypes) {
    INFO(dtype);
    const Program cast{.steps = {{Step::Action::Input, dtype, {0}}, {Step::Action::Cast, DType::BFloat16, {0}}},
                       .results = {1},
                       .constants = {}};
    CHECK(is_machine_code(cuda::compile(generate_source(cast, cuda::Traversal::Tiled), 75)));
    if (is_short_real(dtype)) continue;
    CHECK(is_machine_code(cuda::compile(generate_source(every_function(dtype), cuda::Traversal::Linear), 90)));
  }
}

HOST_TEST("a GPU newer than NVRTC gets PTX, and bad code the compiler's message") {
  CHECK(cuda::compile("__global__ void k() {}", 990).find(".entry") != std::string::npos);
  CHECK_FAILS(cuda::compile("__global__ void k() { oops; }", 90), CompileError, "\"oops\" is undefined");
}

HOST_TEST("the disk cache finds what was stored, and nothing that is damaged") {
  const TemporaryDirectory directory;
  const DiskCache cache(directory / "kernels", 1 << 20);
  const std::string value("binary\0value", 12);
  CHECK(!cache.find("key"));
  cache.store("key", value);
  CHECK(cache.find("key") == value);
  CHECK(!cache.find("other key"));
  CHECK(fs::status(directory / "kernels").permissions() == fs::perms::owner_all);

  const fs::path entry = fs::directory_iterator(directory / "kernels")->path();
  for (uintmax_t size = fs::file_size(entry); size-- > 0;) {
    fs::resize_file(entry, size);
    CHECK(!cache.find("key"));
  }
  cache.store("key", value);
  CHECK(cache.find("key") == value);
}

HOST_TEST("the disk cache stays within its capacity, and removes only its own files") {
  const TemporaryDirectory directory;
  std::ofstream(directory / "notes.txt") << std::string(5000, 'x');
  const DiskCache cache(directory.path(), 2500);
  for (const char* key : {"a", "b", "c", "d"}) cache.store(key, std::string(1000, 'v'));
  CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 3);
  CHECK(fs::exists(directory / "notes.txt"));
}

HOST_TEST("the disk cache does without a directory that is unusable or that others can write to") {
  const TemporaryDirectory directory;
  std::ofstream(directory / "file") << "in the way";
  const DiskCache blocked(directory / "file/kernels", 1 << 20);
  blocked.store("key", "value");
  CHECK(!blocked.find("key"));

  DiskCache(directory / "open", 1 << 20).store("key", "value");
  fs::permissions(directory / "open", fs::perms::all);
  CHECK(!DiskCache(directory / "open", 1 << 20).find("key"));
}
