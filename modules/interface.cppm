// The module's whole interface is this one unit, so that a project that uses wick reads the standard headers only once.
// Its text is in the .inc files. Each of those may use what comes before it here.
// Some export `wick::detail`, for wick's components, which are modules of their own.
module;

#include <wick/view.h>
#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <format>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/kernel.h"
#include "backend/precision.h"
#include "backend/reduce.h"
#include "backend/sparse.h"
#include "core/array.h"
#include "core/error.h"
#include "core/members.h"
#include "core/runtime.h"
#include "core/trace.h"

export module wick:interface;

// clang-format off
#include "core/types.inc"
#include "core/scalar.inc"
#include "core/device.inc"
#include "core/format.inc"
#include "core/stream.inc"
#include "core/layout.inc"
#include "core/views.inc"
#include "core/tensor.inc"
#include "core/any_tensor.inc"

#include "engine/copy.inc"
#include "engine/expression.inc"
#include "engine/tensor_members.inc"
#include "engine/promotion.inc"
#include "engine/pointwise.inc"

#include "ops/pointwise/operators.inc"
#include "ops/pointwise/functions.inc"
#include "ops/pointwise/elementary.inc"
#include "ops/kernel/apply.inc"
#include "ops/kernel/kernel.inc"
#include "ops/shape/factory.inc"
#include "ops/shape/arrange.inc"
#include "ops/shape/pad.inc"
#include "ops/random/random.inc"
#include "ops/reduce/reduce.inc"
#include "ops/reduce/scan.inc"
#include "ops/reduce/statistics.inc"
#include "ops/reduce/normalise.inc"
#include "ops/reduce/members.inc"
#include "ops/reduce/groups.inc"
#include "ops/index/index.inc"
#include "ops/sort/sort.inc"
#include "ops/sort/selection.inc"
#include "ops/sort/search.inc"
#include "ops/product/products.inc"
#include "ops/product/attention.inc"
#include "ops/neighbours/neighbours.inc"
#include "ops/linalg/solvers.inc"
#include "ops/linalg/decompositions.inc"
#include "ops/linalg/functions.inc"
#include "ops/sparse/coo.inc"
#include "ops/sparse/arithmetic.inc"
#include "ops/sparse/csr.inc"

#include "io/print.inc"
#include "io/npy.inc"
#include "io/tensor_file.inc"
#include "io/matrix_market.inc"
#include "io/dlpack.inc"
// clang-format on
