// SLEEF declares only the routines of instruction sets that the whole file is compiled for. We choose at run time.
#pragma once

#include <immintrin.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma push_macro("__AVX__")
#pragma push_macro("__AVX512F__")
#undef __AVX__
#undef __AVX512F__
#define __AVX__ 1
#define __AVX512F__ 1
#include <sleef.h>
#pragma pop_macro("__AVX512F__")
#pragma pop_macro("__AVX__")
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
