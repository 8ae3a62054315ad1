#include "fftw.h"

#include <fftw3.h>

#include <tuple>

#include "core/error.h"
#include "core/format_text.h"
#include "core/memory_cache.h"

namespace wick::detail::cpu {
namespace {

constexpr size_t most_plans = 64;
// A plan takes memory in proportion to its length.
constexpr size_t most_long_plans = 4;
constexpr int64_t longest_short_plan = 1 << 16;

struct Singles {
  using Real = float;
  using Complex = fftwf_complex;
  static constexpr auto plan = std::tuple(fftwf_plan_guru64_dft, fftwf_plan_guru64_dft_r2c, fftwf_plan_guru64_dft_c2r);
  static constexpr auto execute = std::tuple(fftwf_execute_dft, fftwf_execute_dft_r2c, fftwf_execute_dft_c2r);
  static constexpr auto destroy = fftwf_destroy_plan;
};

struct Doubles {
  using Real = double;
  using Complex = fftw_complex;
  static constexpr auto plan = std::tuple(fftw_plan_guru64_dft, fftw_plan_guru64_dft_r2c, fftw_plan_guru64_dft_c2r);
  static constexpr auto execute = std::tuple(fftw_execute_dft, fftw_execute_dft_r2c, fftw_execute_dft_c2r);
  static constexpr auto destroy = fftw_destroy_plan;
};

/// Only FFTW's execution is thread-safe.
using PlannerLock = ForkSafeLock<LinePlan>;

template <class Library>
class Plan final : public LinePlan {
 public:
  explicit Plan(const LineTransform& transform) : transform_(transform) {
    // An estimate reads only the addresses.
    alignas(64) std::byte input[64];
    alignas(64) std::byte output[64];
    const fftw_iodim64 line{transform.length, 1, 1};
    const fftw_iodim64 batch{transform.lines, transform.width(transform.from), transform.width(transform.to)};
    const auto& [complex, from_real, to_real] = Library::plan;
    const PlannerLock lock;
    if (transform.from == transform.to) {
      plan_ = complex(1, &line, 1, &batch, complexes(input), complexes(output),
                      transform.is_inverse ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
    } else if (transform.is_inverse) {
      plan_ = to_real(1, &line, 1, &batch, complexes(input), reals(output), FFTW_ESTIMATE);
    } else {
      plan_ = from_real(1, &line, 1, &batch, reals(input), complexes(output), FFTW_ESTIMATE);
    }
    if (plan_ == nullptr)
      throw ShapeError(format_text("the FFT library has no transform of length {}", transform.length));
  }

  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  ~Plan() override {
    const PlannerLock lock;
    Library::destroy(plan_);
  }

  void run(std::byte* input, std::byte* output) const override {
    const auto& [complex, from_real, to_real] = Library::execute;
    if (transform_.from == transform_.to) return complex(plan_, complexes(input), complexes(output));
    transform_.is_inverse ? to_real(plan_, complexes(input), reals(output))
                          : from_real(plan_, reals(input), complexes(output));
  }

 private:
  static auto* reals(std::byte* data) { return reinterpret_cast<Library::Real*>(data); }
  static auto* complexes(std::byte* data) { return reinterpret_cast<Library::Complex*>(data); }

  LineTransform transform_;
  If<is_same<Library, Singles>, fftwf_plan, fftw_plan> plan_;
};

}  // namespace

std::shared_ptr<LinePlan> LinePlan::of(const LineTransform& transform) {
  Key key;
  key.add(transform.length).add(transform.lines).add(transform.from).add(transform.to).add(transform.is_inverse);
  using Plans = MemoryCache<LinePlan>;
  Plans& plans = transform.length > longest_short_plan ? Plans::shared<most_long_plans>() : Plans::shared<most_plans>();
  return plans.get(key, [&]() -> std::shared_ptr<LinePlan> {
    if (real_dtype(transform.from) == DType::Float32) return std::make_shared<Plan<Singles>>(transform);
    return std::make_shared<Plan<Doubles>>(transform);
  });
}

bool LinePlan::is_aligned(std::byte* address) { return fftw_alignment_of(reinterpret_cast<double*>(address)) == 0; }

}  // namespace wick::detail::cpu
