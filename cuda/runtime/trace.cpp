#include "core/trace.h"

#include <nvtx3/nvtx3.hpp>

namespace wick::detail {
namespace {

struct Domain {
  static constexpr const char* name = "wick";
};

thread_local const char* operation_of_thread = nullptr;

}  // namespace

TraceScope::TraceScope(std::string_view operation) noexcept : is_outermost_(operation_of_thread == nullptr) {
  if (!is_outermost_) return;
  operation_of_thread = operation.data();
  nvtxDomainRangePushEx(nvtx3::domain::get<Domain>(), nvtx3::event_attributes(operation_of_thread).get());
}

TraceScope::~TraceScope() {
  if (!is_outermost_) return;
  nvtxDomainRangePop(nvtx3::domain::get<Domain>());
  operation_of_thread = nullptr;
}

const char* TraceScope::outermost() noexcept { return operation_of_thread; }

}  // namespace wick::detail
