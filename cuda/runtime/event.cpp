// Events, which mark a point in a stream's work.

#include "core/error.h"
#include "core/format_text.h"
#include "stream.h"

namespace wick::detail {
namespace cuda {
namespace {

class Event final : public EventImpl {
 public:
  explicit Event(const Gpu& gpu) : gpu_(gpu) {
    const DeviceScope scope(gpu);
    check(cudaEventCreate(&event_), "create an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override {
    const DeviceScope scope(gpu_);
    ignore(cudaEventDestroy(event_));
  }

  int gpu_index() const override { return gpu_.index; }
  cudaEvent_t handle() const override { return event_; }

  void record(StreamImpl& stream) override {
    if (stream.gpu_index() != gpu_.index) {
      throw DeviceError(
          format_text("Event: it is for cuda:{}, but the stream is on cuda:{}", gpu_.index, stream.gpu_index()));
    }
    StreamState::current(gpu_).refuse_in_own_capture("records an event");
    const DeviceScope scope(gpu_);
    static_cast<StreamState&>(stream).refuse_foreign_capture();
    check(cudaEventRecord(event_, stream.handle()), "record an event");
  }

  bool query() override {
    const DeviceScope scope(gpu_);
    return is_ready(cudaEventQuery(event_));
  }

  void synchronize() override {
    StreamState::current(gpu_).refuse_in_own_capture("waits for the GPU");
    const DeviceScope scope(gpu_);
    check(cudaEventSynchronize(event_), "wait for an event");
  }

  double elapsed_time(EventImpl& end) override {
    synchronize();
    end.synchronize();
    const DeviceScope scope(gpu_);
    float milliseconds = 0;
    const cudaError_t status = cudaEventElapsedTime(&milliseconds, event_, end.handle());
    if (status == cudaErrorInvalidResourceHandle) {
      ignore(status);
      throw ValueError("elapsed_time: both events must have been recorded, on one GPU");
    }
    check(status, "time two events");
    return milliseconds;
  }

 private:
  const Gpu& gpu_;
  cudaEvent_t event_ = nullptr;
};

}  // namespace
}  // namespace cuda

std::shared_ptr<EventImpl> create_event(int gpu_index) {
  return std::make_shared<cuda::Event>(cuda::Gpu::at(gpu_index));
}

}  // namespace wick::detail
