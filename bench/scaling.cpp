// wick's side of bench/scaling: the milliseconds of each call on balanced shards, and of the plain call on one rank.
// The arguments are the device, the count of floats, and the rows and columns of a matrix of doubles.
#include <format>
#include <fstream>

#include "measure.h"

import wick.distributed;
using namespace wick;

namespace {

/// The median of each call's times. The calls take turns, and each sample is one, as all ranks must make as many.
std::vector<double> milliseconds(const World& world, const std::vector<std::function<void()>>& calls) {
  constexpr int rounds = 7;
  std::vector<std::vector<double>> samples(calls.size());
  for (size_t turn = 0; turn < rounds * calls.size(); ++turn) {
    world.barrier();
    const auto start = std::chrono::steady_clock::now();
    calls[turn % calls.size()]();
    world.barrier();
    samples[turn % calls.size()].push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::vector<double> medians;
  for (std::vector<double>& of_call : samples) {
    std::ranges::sort(of_call);
    medians.push_back(of_call[rounds / 2]);
  }
  return medians;
}

/// In bytes.
double process_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

/// The most that a call adds to a rank's memory.
template <Device D>
double peak_bytes(D device, const std::function<void()>& call) {
  device.release_memory();
  if constexpr (std::same_as<D, Cuda>) {
    device.reset_peak_memory();
    call();
    return static_cast<double>(device.memory_stats().peak_allocated - device.memory_stats().allocated);
  } else {
    std::ofstream("/proc/self/clear_refs") << "5";
    const double before = process_status("VmRSS:");
    call();
    return process_status("VmHWM:") - before;
  }
}

template <Device D>
void run(const World& world, D device, int64_t count, int64_t rows, int64_t columns) {
  Generator generator{static_cast<uint64_t>(world.rank())};
  const auto x = shard(world, randn<float>({count / world.size()}, generator, device));
  const auto a = shard(world, randn<double>({rows / world.size(), columns}, generator, device));
  const auto b = shard(world, randn<double>({rows / world.size()}, generator, device));
  const auto of_x = static_cast<double>(x.local().numel() * 4);
  const auto of_a = static_cast<double>(a.local().numel() * 8);
  const auto report = [&](const char* name, double data, double result, const auto& call) {
    const auto on = [&](const auto&... operands) {
      static_cast<void>(call(operands...));
      device.synchronize();
    };
    const auto sharded = [&] { on(x, a, b); };
    const auto plain = [&] { world.size() == 1 ? on(x.local(), a.local(), b.local()) : void(); };
    const std::vector<double> times = milliseconds(world, {sharded, plain});
    const int64_t sent = world.traffic().sent;
    const auto own =
        tensor<double>({(data + peak_bytes(device, sharded)) / (data + result), world.traffic().sent - sent});
    const auto most = all_reduce(world, own, {Reduce::Max});
    if (world.rank() == 0) {
      std::cout << std::format("{} {} {} {} {}\n", name, times[0], world.size() == 1 ? times[1] : 0, most.at({0}),
                               most.at({1}));
    }
  };
  report("sort", of_x, 3 * of_x, [](const auto& v, const auto&, const auto&) { return sort(v); });
  report("lstsq", of_a, 0, [](const auto&, const auto& m, const auto& v) { return lstsq(m, v); });
  report("qr", of_a, of_a, [](const auto&, const auto& m, const auto&) { return qr(m); });
  report("var", of_a, 0, [](const auto&, const auto& m, const auto&) { return var(m, {.dims = {0}}); });
  report("median", of_x, 0, [](const auto& v, const auto&, const auto&) { return median(v); });
  report("quantile", of_x, 0, [](const auto& v, const auto&, const auto&) { return quantile(v, 0.3); });
  report("topk", of_x, 0, [](const auto& v, const auto&, const auto&) { return topk(v, 100); });
  report("unique", of_x, 4 * of_x, [](const auto& v, const auto&, const auto&) { return unique(v); });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const World world;
  const auto size = [&](int word) { return std::stoll(words.at(word)); };
  words.at(0) == "cuda" ? run(world, world.gpu(), size(1), size(2), size(3))
                        : run(world, Cpu{}, size(1), size(2), size(3));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
