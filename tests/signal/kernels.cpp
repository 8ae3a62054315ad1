// NVRTC needs no GPU, so these run everywhere.
#include "signal/kernels.h"

#include "jit/jit.h"
//
#include "support/testing.h"

HOST_TEST("the signal kernels compile, also for the oldest architecture") {
  using namespace wick::detail::cuda;
  for (const char* type :
       {"Direct<bool, bool, bool, 0, true>", "Direct<uint8_t, Half, Half, 5, true>",
        "Direct<int64_t, int8_t, int64_t, 1, false>", "Direct<float, ComplexOf<double>, ComplexOf<double>, 15, true>",
        "OnPieces<dsp::CompleteSpectrum, ComplexOf<float>, ComplexOf<float>, 32>",
        "OnPieces<dsp::MakeHermitian, ComplexOf<double>, ComplexOf<double>, 32>",
        "OnPieces<dsp::PrepareFilter, ComplexOf<float>, ComplexOf<float>, 8>",
        "OnPieces<dsp::ApplyFilter, ComplexOf<double>, ComplexOf<double>, 1>",
        "OnPieces<dsp::CutFrames, int16_t, float, 32>",
        "OnPieces<dsp::OverlapAdd, ComplexOf<float>, ComplexOf<float>, 32>",
        "OnPieces<dsp::LoadBlocks, BFloat16, ComplexOf<float>, 32>",
        "OnPieces<dsp::StoreBlocks, int32_t, double, 32>"}) {
    INFO(std::string(type));
    for (const int architecture : {oldest_architecture, 90})
      CHECK(compile({signal_source(type), architecture, {}}).machine_code.starts_with("\177ELF"));
  }
}
