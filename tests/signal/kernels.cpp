// NVRTC needs no GPU, so these run everywhere.
#include "signal/kernels.h"

#include "jit/jit.h"
//
#include "support/testing.h"

HOST_TEST("the signal kernels compile, also for the oldest architecture") {
  using namespace wick::detail::cuda;
  for (const char* type :
       {"Direct<bool, bool, bool, 3, 0, true>", "Direct<uint8_t, Half, Half, 3, 5, true>",
        "Direct<int64_t, int8_t, int64_t, 3, 1, false>",
        "Direct<float, ComplexOf<double>, ComplexOf<double>, 3, 15, true>",
        "OnPieces<dsp::CompleteSpectrum, ComplexOf<float>, ComplexOf<float>>",
        "OnPieces<dsp::MakeHermitian, ComplexOf<double>, ComplexOf<double>>",
        "OnPieces<dsp::CutFrames, int16_t, float>", "OnPieces<dsp::OverlapAdd, ComplexOf<float>, ComplexOf<float>>",
        "OnPieces<dsp::LoadBlocks, BFloat16, ComplexOf<float>>", "OnPieces<dsp::StoreBlocks, int32_t, double>"}) {
    INFO(std::string(type));
    CHECK(compile({signal_source(type), oldest_architecture, {}}).machine_code.starts_with("\177ELF"));
  }
}
