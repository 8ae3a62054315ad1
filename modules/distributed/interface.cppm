// Tensors whose rows are spread over processes. As in wick's own interface, the text is in the .inc files.
module;

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/function_ref.h"

export module wick.distributed:interface;

export import wick;

// clang-format off
#include "world.inc"
#include "sharded.inc"
#include "reductions.inc"
#include "ordering.inc"
#include "matrices.inc"
#include "print.inc"
// clang-format on
