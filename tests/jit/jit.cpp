// NVRTC needs no GPU, so these run everywhere.
#include <fstream>

#include "core/dispatch.h"
#include "core/memory_cache.h"
#include "jit/disk_cache.h"
#include "jit/jit.h"
#include "kernel/ptx.h"
#include "pointwise/source.h"
#include "reduce/fused.h"
#include "reduce/launch.h"
//
#include "support/testing.h"

namespace fs = std::filesystem;
using namespace wick::detail;
using cuda::DiskCache;

namespace {

bool compiles(const std::string& source, int architecture) {
  return cuda::compile({source, architecture, {}}).machine_code.starts_with("\177ELF");
}

/// One program whose outputs are all the functions defined for `dtype`. A wide input keeps its packs short.
Program every_function(DType dtype) {
  Program program;
  program.steps = {{Step::Action::Input, dtype, {0}},
                   {Step::Action::Input, DType::Bool, {1}},
                   {Step::Action::Input, DType::Complex128, {2}}};
  for (size_t index = 0; index < signatures.size(); ++index) {
    const Signature& signature = signatures.at(index);
    if (!takes(signature, dtype)) continue;
    Step call{Step::Action::Call, dtype, {}, static_cast<FunctionId>(index)};
    if (signature.input == Input::Selection) call.arguments[0] = 1;
    if (signature.output == Output::Bool) call.dtype = DType::Bool;
    if (signature.output == Output::Real) call.dtype = real_dtype(dtype);
    program.results.push_back(program.steps.size());
    program.steps.push_back(call);
  }
  return program;
}

}  // namespace

HOST_TEST("the generated source of every function and dtype compiles") {
  for (const DType dtype : all_dtypes) {
    INFO(dtype);
    Program cast;
    cast.steps = {{Step::Action::Input, dtype, {0}}, {Step::Action::Cast, DType::BFloat16, {0}}};
    cast.results = {1};
    CHECK(compiles(generate_source(cast, cuda::Traversal::Tiled), cuda::oldest_architecture));
    CHECK(compiles(generate_source(cast, cuda::Traversal::Column), 90));
    if (!is_short_real(dtype)) CHECK(compiles(generate_source(every_function(dtype), cuda::Traversal::Scattered), 90));
  }
}

HOST_TEST("a reducer takes elements in the first listed type that holds them") {
  constexpr ReducerTraits of_sum = traits_of(reducer_id<reducers::Sum>);
  constexpr ReducerTraits of_largest = traits_of(reducer_id<reducers::FirstLargest>);
  constexpr ReducerTraits of_norm = traits_of(reducer_id<reducers::Norm>);
  CHECK(of_sum.value_dtype(DType::Bool) == DType::Int64);
  CHECK(of_sum.value_dtype(DType::UInt64) == DType::Int64);
  CHECK(of_sum.value_dtype(DType::BFloat16) == DType::Float32);
  CHECK(of_sum.value_dtype(DType::Complex64) == DType::Complex64);
  CHECK(of_largest.value_dtype(DType::UInt16) == DType::Int32);
  CHECK(of_largest.value_dtype(DType::UInt32) == DType::Int64);
  CHECK(of_largest.value_dtype(DType::UInt64) == DType::UInt64);
  CHECK(of_norm.value_dtype(DType::Int16) == DType::Float32);
  CHECK(of_norm.value_dtype(DType::Int64) == DType::Float64);
  CHECK(!of_norm.takes(DType::Complex64));
  CHECK((of_largest.gives_positions && !of_sum.gives_positions &&
         !traits_of(reducer_id<reducers::SumExp>).gives_positions));
}

HOST_TEST("each kernel along lines compiles, with each listed reducer") {
  const auto check = [](DType dtype, const std::string& type) {
    INFO(type);
    Program program{.steps = {{Step::Action::Input, dtype, {0}}, {Step::Action::Input, DType::Int64, {1}}},
                    .results = {0},
                    .constants = {}};
    if (type.find("Keyed") != std::string::npos) program.results.push_back(1);
    CHECK(compiles(cuda::ReduceKernel{type, type.starts_with("Combine") ? nullptr : &program}.source(),
                   cuda::oldest_architecture));
  };
  for (int id = 0; id < Reducers::size; ++id) {
    const auto reducer = static_cast<ReducerId>(id);
    const DType dtype = traits_of(reducer).value_dtype(DType::Float64);
    check(dtype, std::format("CombineParts<{}, double>", cuda::reducer_name(reducer, dtype)));
  }
  for (int id = 0; id < Scanners::size; ++id) {
    const auto scanner = static_cast<ScannerId>(id);
    const DType dtype = traits_of(scanner).value_dtype(DType::Int16);
    check(dtype,
          std::format("Scan<Values<Body, 1, 0U>, {}, double, 1, 1, 4>", cuda::scanner_name(scanner, dtype, false)));
  }
  check(DType::Float32, "ReduceAlong<Values<Body, 2, 2U>, reducers::Variance<float>, Half, true>");
  check(DType::Float64, "ReduceAlong<Values<Body, 2, 0U>, reducers::SumExp<double>, double, false>");
  check(DType::UInt64, "ReduceAcross<Values<Body, 2, 1U>, reducers::FirstSmallest<uint64_t>, uint64_t, true, 1>");
  check(DType::Float32, "ReduceAcross<Values<Body, 1, 1U>, reducers::FirstSmallest<float>, float, true, 4, 2U>");
  check(DType::Complex64,
        "ReduceAcross<Values<Body, 1, 0U>, reducers::Product<ComplexOf<float>>, ComplexOf<float>, false, 4>");
  check(DType::Float32, "ReduceShort<Values<Body, 2, 2U>, reducers::FirstLargest<float>, float, 3, 1>");

  check(DType::Int32, "Scan<Values<Body, 1, 0U>, reducers::LastLargest<int32_t>, bool, 32, 8, 16>");
  check(DType::Float32, "Scan<Values<Body, 1, 0U>, reducers::Keyed<reducers::Largest<float>>, float, 1, 1, 4>");
  check(DType::Complex128,
        "Scan<Values<Body, 1, 0U>, reducers::Keyed<reducers::Sum<ComplexOf<double>>>, ComplexOf<double>, 4, 8, 8>");
}

HOST_TEST("a program with reductions compiles, for each way of sharing its lines") {
  const auto check = [](ReducerId reducer, DType elements, cuda::LineLayout layout) {
    const DType dtype = traits_of(reducer).value_dtype(elements);
    const DType result = visit_reducer(
        reducer, dtype, []<class Typed>(auto, Typed) { return kernel_dtype<decltype(Typed::finish({}, {}))>; });
    INFO(cuda::reducer_name(reducer, dtype), " with ", layout.workers, " workers");
    using Action = Step::Action;
    const Program program{.steps = {{Action::Input, elements, {0}},
                                    {Action::Cast, dtype, {0}},
                                    {Action::Constant, DType::Float64, {0}},
                                    {Action::Constant, DType::Bool, {1}},
                                    {Action::Reduce, result, {1, 2, 2, 3, static_cast<StepIndex>(reducer)}},
                                    {Action::Cast, dtype, {4}},
                                    {Action::Call, dtype, {1, 5}, id_of<fn::Subtract>},
                                    {Action::Input, dtype, {1}},
                                    {Action::Reduce, result, {7, 2, 2, 3, static_cast<StepIndex>(reducer)}}},
                          .results = {6, 8, 5},
                          .constants = {{}, {}}};
    const cuda::FusedKernel kernel{program, {1, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1}, layout};
    CHECK(compiles(kernel.source(), layout.blocks > 1 && (layout.spans_grid == 0 || layout.prefetched != 0)
                                        ? 90
                                        : cuda::oldest_architecture));
  };
  check(reducer_id<reducers::Sum>, DType::BFloat16, {.width = 4, .packs = 3, .workers = 64});
  check(reducer_id<reducers::Sum>, DType::Complex128, {.packs = 8, .workers = 32, .slots = 32});
  check(reducer_id<reducers::Sum>, DType::Float64,
        {.width = 2, .packs = 8, .workers = 256, .blocks = 64, .spans_grid = 1});
  check(reducer_id<reducers::Norm>, DType::Float32,
        {.width = 4, .packs = 6, .workers = 256, .blocks = 32, .spans_grid = 1, .prefetched = 1});
  check(reducer_id<reducers::Sum>, DType::Float16,
        {.width = 4, .packs = 2, .workers = 32, .lead_bytes = 2, .shared = 1});
  check(reducer_id<reducers::Product>, DType::Int8, {.packs = 4, .staged = 1, .staged_bytes = 1});
  check(reducer_id<reducers::Largest>, DType::Float32, {.width = 4, .packs = 8, .workers = 1024, .blocks = 8});
  check(reducer_id<reducers::Smallest>, DType::Bool, {.packs = 2, .workers = 8});
  check(reducer_id<reducers::Norm>, DType::Float32, {.packs = 32, .workers = 4, .slots = 32});
  check(reducer_id<reducers::Variance>, DType::Float64, {.width = 2, .packs = 8, .workers = 1024, .blocks = 2});
}

HOST_TEST("statements compile for every dtype, and the compiler tells which operands they assign") {
  for (const DType dtype : all_dtypes) {
    INFO(dtype);
    const ElementCode code{.operation = "apply3", .statements = "y = x * z", .operands = {dtype, dtype, dtype}};
    CHECK(cuda::probe_assignments(code, 90) == OperandSet(0b010));
    CHECK(compiles(generate_source(code, 0b010, cuda::Traversal::Packed), 90));
  }
  const auto assigned = [](std::string_view statements) {
    return cuda::probe_assignments(
        {.operation = "apply3", .statements = statements, .operands = std::vector(3, DType::Float32)}, 90);
  };
  CHECK(assigned("if (y == z) { float y = 2; x = y; } /* z = 1 */") == OperandSet(0b001));
  CHECK(assigned("sincosf(x, &y, &z)") == OperandSet(0b110));
  CHECK(assigned("for (int i = 0; i < x; ++i) { float& alias = z; alias += y; }") == OperandSet(0b100));
  CHECK(assigned("").none());
}

HOST_TEST("a GPU newer than NVRTC gets PTX") {
  CHECK(cuda::compile({"__global__ void k() {}", 990, {}}).image().find(".entry") != std::string::npos);
}

HOST_TEST("the parameters of PTX written by hand") {
  const cuda::PtxEntry entry = cuda::find_entry(
      "// .entry k(.param .u8 no)\r\n.visible .entry k(.param.u64 .ptr.global.align 16 f32,/* .param .u8 x, */\r\n"
      ".param .f32 b, .param .align 4 .b8 s[12]) { ret; }",
      "k");
  std::string found;
  for (const cuda::PtxParameter& parameter : entry.parameters)
    found += std::format("{}{} ", parameter.type, parameter.size);
  CHECK(found == "u8 f4 b12 ");
  CHECK_FAILS(cuda::find_entry(".entry _Z1ki() {} .entry _Z1kf() {}", "k"), CompileError, "more than one kernel");
  CHECK_FAILS(cuda::find_entry("/* .entry k", "k"), CompileError, "its entries are: none");
}

HOST_TEST("the memory cache drops what has gone unused the longest") {
  MemoryCache<int> cache(2);
  int made = 0;
  const auto fetch = [&](char key) {
    return *cache.get(Key().add(key), [&] { return std::make_shared<int>(++made); });
  };
  std::vector<int> seen;
  for (const char key : std::string_view("abacab")) seen.push_back(fetch(key));
  CHECK(seen == std::vector{1, 2, 1, 3, 1, 4});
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
