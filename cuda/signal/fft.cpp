// Transforms by cuFFT.
#include <cufftXt.h>

#include <optional>

#include "backend/signal.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/memory_cache.h"
#include "runtime/context.h"
#include "runtime/graph.h"
#include "runtime/libraries.h"

namespace wick::detail::cuda {
namespace {

constexpr size_t most_plans = 128;
// A plan may take memory in proportion to its length.
constexpr size_t most_long_plans = 16;
constexpr int64_t longest_short_plan = 1 << 18;
constexpr int64_t most_elements_at_once = int64_t{1} << 27;  ///< of a batch, which bounds cuFFT's work area

void check(cufftResult status, const char* routine) {
  if (status == CUFFT_SUCCESS) return;
  const std::string message = format_text("cuFFT failed in {} with status {}", routine, static_cast<int>(status));
  if (status == CUFFT_ALLOC_FAILED) throw OutOfMemory(message);
  if (status == CUFFT_INVALID_SIZE)
    throw ShapeError(message + ": it has no transform of these sizes; very long ones must have small prime factors");
  throw DeviceError(message);
}

/// cuFFT's "advanced data layout".
struct Layout {
  long long embedding[3];
  long long stride;
  long long distance;
};

/// None if cuFFT cannot walk the array.
std::optional<Layout> layout_of(const Array& array, int rank) {
  const int first = array.ndim() - rank;
  Layout layout{{array.shape[first], 0, 0}, array.strides[-1], 0};
  if (layout.stride <= 0 || reinterpret_cast<uintptr_t>(array.data) % (2 * size_of(real_dtype(array.dtype))) != 0)
    return {};
  for (int dim = array.ndim() - 1; dim > first; --dim) {
    const int64_t size = array.strides[dim - 1] / array.strides[dim];
    if (size < array.shape[dim] || size * array.strides[dim] != array.strides[dim - 1]) return {};
    layout.embedding[dim - first] = size;
  }
  int64_t batch = 1;
  layout.distance = array.shape[first] * array.strides[first];
  for (int dim = first - 1; dim >= 0; batch *= array.shape[dim--]) {
    if (array.shape[dim] == 1) continue;
    if (batch == 1) layout.distance = array.strides[dim];
    if (array.strides[dim] <= 0 || array.strides[dim] != batch * layout.distance) return {};
  }
  return layout;
}

struct Problem {
  Shape sizes;
  Layout input;
  Layout output;
  DType from;
  DType to;
  int64_t batch;
};

/// Threads may share one. It has no work area of its own, so its transforms may run on several streams at once.
class Plan {
 public:
  Plan(const Gpu& gpu, Problem problem) : Plan(gpu) {
    check(cufftSetAutoAllocation(handle_, 0), "set-up");
    long long sizes[3]{};
    std::ranges::copy(problem.sizes, sizes);
    Layout& input = problem.input;
    Layout& output = problem.output;
    const DType complex = std::max(problem.from, problem.to);
    check(cufftXtMakePlanMany(handle_, problem.sizes.size(), sizes, input.embedding, input.stride, input.distance,
                              data_type(problem.from), output.embedding, output.stride, output.distance,
                              data_type(problem.to), problem.batch, &work_bytes_, data_type(complex)),
          "planning");
  }

  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  ~Plan() {
    release_after_work(gpu_, [handle = handle_] { cufftDestroy(handle); });
  }

  void run(Context& context, void* input, void* output, bool is_inverse) {
    void* const work = work_bytes_ > 0 ? context.scratch(static_cast<int64_t>(work_bytes_)) : nullptr;
    const std::scoped_lock lock(mutex_);
    check(cufftSetStream(handle_, context.stream()), "set-up");
    if (work != nullptr) check(cufftSetWorkArea(handle_, work), "set-up");
    check(cufftXtExec(handle_, input, output, is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD), "a transform");
  }

 private:
  explicit Plan(const Gpu& gpu) : gpu_(gpu) { check(cufftCreate(&handle_), "set-up"); }

  const Gpu& gpu_;
  cufftHandle handle_ = 0;
  size_t work_bytes_ = 0;
  std::mutex mutex_;
};

/// cuFFT has that method for a length with a prime factor above 127, and waits for the whole GPU as it plans it.
bool takes_bluestein(int64_t length) {
  for (int64_t factor = 2; factor <= 127; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

std::shared_ptr<Plan> plan_for(const Context& context, const Problem& problem, bool is_in_place) {
  Key key;
  key.add(context.gpu().index).add_all(std::span(problem.sizes)).add(problem.input).add(problem.output);
  key.add(problem.from).add(problem.to).add(problem.batch).add(is_in_place);
  using Plans = MemoryCache<Plan>;
  Plans& plans = std::ranges::max(problem.sizes) > longest_short_plan ? Plans::shared<most_long_plans>()
                                                                      : Plans::shared<most_plans>();
  const auto plan = plans.get(key, [&] {
    std::shared_ptr<Plan> made;
    const auto make = [&] { made = std::make_shared<Plan>(context.gpu(), problem); };
    std::ranges::any_of(problem.sizes, takes_bluestein) ? outside_captures(context.gpu(), make) : make();
    return made;
  });
  if (CapturedGraph* captured = context.stream_state().captured_graph()) captured->keep(plan);
  return plan;
}

}  // namespace

template <>
void run(Context& context, const backend::Fft& job) {
  const std::optional<Layout> input = layout_of(job.input, job.rank);
  // cuFFT has no scale, and overwrites the input of a transform to real numbers.
  if (job.from_copy && (!input || job.scale != 1 || kind_of(job.output.dtype) == Kind::Real)) return job.from_copy();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): copies and outputs always have a layout
  Problem problem{job.sizes(),     input.value(),    layout_of(job.output, job.rank).value(),
                  job.input.dtype, job.output.dtype, 0};
  const int64_t batch = Shape(std::span(job.output.shape.begin(), job.output.ndim() - job.rank)).numel();
  // An even count keeps each part's real numbers aligned as complex ones.
  const int64_t at_once =
      2 * even_part(ceil_div<int64_t>(batch, 2), ceil_div(most_elements_at_once / 2, problem.sizes.numel()));
  for (int64_t first = 0; first < batch; first += at_once) {
    problem.batch = std::min(at_once, batch - first);
    Context part(context.gpu());
    plan_for(part, problem, job.input.data == job.output.data)
        ->run(part, job.input.data + first * problem.input.distance * job.input.element_size(),
              job.output.data + first * problem.output.distance * job.output.element_size(), job.is_inverse);
  }
}

/// Parts that would stay in the cache are slower, as each kernel then takes too long to start and to end.
template <>
void run(Context& /*context*/, const backend::FindPartSize& job) {
  job.bytes = int64_t{job.takes_scratch ? 96 : 1024} << 20;
}

}  // namespace wick::detail::cuda
