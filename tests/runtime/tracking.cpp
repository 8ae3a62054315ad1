// Stream tracking finds the operands of a primitive by their types.
#include "backend/index.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "backend/sparse.h"
//
#include "support/testing.h"

using namespace wick::detail;

namespace {

struct CountingMemory final : Memory {
  CountingMemory() : Memory(nullptr, 0) {}
  void record_stream() override { ++records; }

  int records = 0;
};

/// Arrays that share one memory, so that its count is that of all.
struct Counter {
  std::shared_ptr<CountingMemory> memory = std::make_shared<CountingMemory>();
  Array array{.memory = memory, .shape = {4}};

  int records_of(const auto& primitive) const {
    backend::record_stream(primitive);
    return std::exchange(memory->records, 0);
  }
};

}  // namespace

HOST_TEST("stream tracking reaches every operand of a primitive once") {
  const Counter counter;
  const Array& x = counter.array;
  CHECK(counter.records_of(backend::Compact{x, x, &x}) == 3);
  CHECK(counter.records_of(backend::Compact{x, Array{}, nullptr}) == 1);
  CHECK(counter.records_of(backend::MultiplySparse{{x, x, x, {4, 4}, 4}, x, x, true}) == 5);
  IndexedLoop loop = IndexedLoop::of(x, 0, x, x);
  CHECK(counter.records_of(backend::Gather{loop}) == 3);
  const std::vector two(2, x);
  bool has_failed = false;
  CHECK(counter.records_of(backend::SolveSmall{{Routine::Solve}, two, two, &x, has_failed, {}, {}}) == 5);
}
