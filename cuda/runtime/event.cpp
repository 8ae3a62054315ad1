// Events, which mark a point in a stream's work.
#include <format>

#include "backend/error.h"
#include "stream.h"

namespace wick::detail {
namespace cuda {
namespace {

class Event final : public Marker {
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

  void record(Queue& queue) override {
    if (queue.gpu_index() != gpu_.index) {
      throw DeviceError(
          std::format("Event: it is for cuda:{}, but the stream is on cuda:{}", gpu_.index, queue.gpu_index()));
    }
    StreamState::current(gpu_).refuse_in_capture("records an event");
    const DeviceScope scope(gpu_);
    static_cast<StreamState&>(queue).refuse_foreign_capture();
    check(cudaEventRecord(event_, queue.handle()), "record an event");
  }

  bool is_reached() override {
    const DeviceScope scope(gpu_);
    return is_ready(cudaEventQuery(event_));
  }

  void synchronize() override {
    StreamState::current(gpu_).refuse_in_capture("waits for the GPU");
    const DeviceScope scope(gpu_);
    check(cudaEventSynchronize(event_), "wait for an event");
  }

  double milliseconds_to(Marker& end) override {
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

std::shared_ptr<Marker> create_marker(int gpu_index) { return std::make_shared<cuda::Event>(cuda::Gpu::at(gpu_index)); }

}  // namespace wick::detail
