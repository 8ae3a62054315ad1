// What users' code may expect from the standard headers that NVRTC lacks.
#pragma once

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_E 2.718281828459045
#define M_PI 3.141592653589793

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::size_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
}  // namespace std
