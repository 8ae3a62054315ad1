#include "support/gate.h"

namespace {

using Floats = Tensor<float, Cuda>;

/// Replays on new inputs, and compares with the same calls made directly.
void check_replays(const Shape& shape, const std::function<AnyTensor<Cuda>(const Floats&)>& work) {
  Generator generator{76};
  const auto x = zeros<float>(shape, Cuda{});
  AnyTensor<Cuda> result;
  const Graph graph = Graph::capture([&] { result = work(x); });
  for (int round = 0; round < 2; ++round) {
    x.assign(randn<float>(shape, generator));
    graph.replay();
    CHECK(values(result) == values(work(x)));
  }
}

}  // namespace

GPU_TEST("a graph runs at each replay, and not as it is captured") {
  const auto total = zeros<int>({3}, Cuda{});
  const Graph graph = Graph::capture([&] { total += arange<int>(3, Cuda{}) * 2 + 1; });
  CHECK(values(total) == Values{0, 0, 0});
  graph.replay();
  const Stream other;
  const StreamGuard guard{other};
  graph.replay();
  CHECK(values(total) == Values{2, 6, 10});
  Graph::capture([] {}).replay();
}

GPU_TEST("graphs capture pointwise calls, reductions, scans and indexing") {
  check_replays({300, 5000}, [](const Floats& x) {
    const Floats y = softmax(sigmoid(lazy(x) * 3) + x) * var(x, {.dims = {0}}) + cumsum(x, {.dim = 0}) + sum(x);
    apply1(y, "x = x < 0 ? x / 3 : x");
    const auto places = argmax(y, {.dim = 1}) % 300;
    index_add(y, 0, places, index_select(x, 0, places, {.check = false}), {.check = false});
    return cat({cumsum(flatten(y)), flatten(tril(x))});
  });
}

GPU_TEST("each kernel of a graph sees what the ones before it wrote") {
  for (const int64_t side : {1, 300, 3000}) {
    check_replays({side, side}, [](const Floats& x) {
      const Floats y = x.clone();
      for (int step = 0; step < 30; ++step) y.assign(softmax(y.flip(0).mT() + mean(y)) * 2 + x);
      return y;
    });
  }
}

GPU_TEST("graphs capture fused rows that span a cluster or the grid") {
  for (const int64_t length : {50000, 200000}) check_replays({3, length}, [](const Floats& x) { return softmax(x); });
}

GPU_TEST("graphs capture sorts and selections") {
  for (const int64_t length : {20, 3000, 150000}) {
    check_replays({4, length}, [](const Floats& x) {
      return cat(
          {sorted(x), cast<float>(argsort(x)), topk(x, 10).values, median(x, {.dim = 1, .keepdim = true}).values},
          {.dim = 1});
    });
  }
}

GPU_TEST("graphs capture unchecked linear algebra") {
  for (const int64_t order : {3, 20, 100}) {
    check_replays({2, order, order}, [order](const Floats& x) {
      const auto a = matmul(x, x.transpose(1, 2)) + eye<float>(order, Cuda{});
      const auto solved = solve(a, x, {.check = false}) + cholesky(a, {.check = false});
      return order > 20 ? solved
                        : solved + qr(x, {.check = false}).q + eigh(a, {.check = false}).vectors +
                              abs(eig(x, {.check = false}).vectors);
    });
  }
}

GPU_TEST("graphs capture sparse products") {
  const auto matrix = to_csr(to_sparse(tril(ones<float>({40, 40}, Cuda{}))));
  check_replays({40, 3},
                [&](const Floats& x) { return matmul(matrix, x) + matmul(matrix, x.select(1, 0)).unsqueeze(1); });
  Generator generator{77};
  const Floats dense = relu(randn<float>({900, 900}, generator, Cuda{}) - 2);
  for (const int in_first_row : {0, 1}) {
    dense[0].assign(in_first_row);
    const auto entries = to_sparse(dense).coalesce();
    check_replays({900}, [&](const Floats& x) { return matmul(to_csr(entries), x); });
  }
}

GPU_TEST("each replay draws what the same calls would") {
  const auto draw = [](Generator& generator) {
    return cat({rand<float>({5}, generator, Cuda{}), cast<float>(randint(0, 1000, {7}, generator, Cuda{})),
                cast<float>(multinomial(ones<float>({50}, Cuda{}), 2, generator, {.check = false}))});
  };
  Generator captured{77};
  Generator direct{77};
  Floats drawn;
  const Graph graph = Graph::capture([&] { drawn = draw(captured); });
  for (int round = 0; round < 3; ++round) {
    graph.replay();
    CHECK(values(drawn) == values(draw(direct)));
  }
}

GPU_TEST("a graph keeps its memory, reuses it within, and gives it back") {
  const int64_t before = Cuda{}.memory_stats().allocated;
  constexpr int64_t count = 1 << 20;
  {
    Floats result;
    auto input = ones<float>({count}, Cuda{});
    const Graph graph = Graph::capture([&] {
      result = input;
      for (int step = 0; step < 50; ++step) result = result + 1;
    });
    input = {};
    CHECK(Cuda{}.memory_stats().allocated - before == 3 * count * 4);
    const std::array others{full<float>({count}, 9, Cuda{}), full<float>({count}, 9, Cuda{})};
    graph.replay();
    CHECK(all(result == 51).item());
    CHECK(all(others[0] + others[1] == 18).item());
  }
  CHECK(Cuda{}.memory_stats().allocated == before);
}

GPU_TEST("a graph copies from and to pinned memory") {
  const auto input = empty_pinned<int>({2});
  Tensor<int> output;
  const Graph graph = Graph::capture(
      [&] { output = (input.to(Cuda{}, {.non_blocking = true}) * 2).to(Cpu{}, {.non_blocking = true}); });
  for (const int value : {3, 4}) {
    input.assign(value);
    graph.replay();
    Stream::current().synchronize();
    CHECK(values(output) == Values{2 * value, 2 * value});
  }
}

GPU_TEST("a call that cannot be captured is named, and the library goes on") {
  const auto x = eye<float>(3, Cuda{});
  const Graph other = Graph::capture([&] { x *= 2; });
  const auto check_refused = [&](const char* cause, const std::function<void()>& work) {
    CHECK_FAILS(Graph::capture(work), ValueError, cause);
    CHECK(sum(x + 1).item() == 12);
  };
  check_refused("item: a graph cannot capture this call", [&] { (void)sum(x).item(); });
  check_refused("solve: a graph cannot capture", [&] { (void)solve(x, x); });
  check_refused("gather: a graph cannot capture", [&] { (void)gather(x, 0, cast<int>(x)); });
  check_refused("unique: a graph cannot capture", [&] { (void)unique(x); });
  check_refused("tensor: a graph cannot capture", [] { (void)tensor<int>({1}, Cuda{}); });
  check_refused("eig: a graph cannot capture", [] { (void)eig(eye<float>(100, Cuda{}), {.check = false}); });
  check_refused("eigh: a graph cannot capture", [] { (void)eigh(eye<float>(600, Cuda{}), {.check = false}); });
  check_refused("svd: a graph cannot capture", [] { (void)svd(eye<float>(200, Cuda{}), {.check = false}); });
  check_refused("waits for the GPU", [] { Cuda{}.synchronize(); });
  check_refused("changes the stream", [] { const StreamGuard guard{Stream{}}; });
  check_refused("records an event", [] { Event{}.record(); });
  check_refused("starts another capture", [] { (void)Graph::capture([] {}); });
  check_refused("replays another graph", [&] { other.replay(); });
}

GPU_TEST("other threads work during a capture") {
  const auto x = ones<float>({100}, Cuda{});
  float found = 0;
  const Graph graph = Graph::capture([&] {
    x += 1;
    std::thread([&] { found = sum(solve(eye<float>(100, Cuda{}), x)).item(); }).join();
  });
  CHECK(found == 100);
  graph.replay();
  CHECK(sum(x).item() == 200);
}

GPU_TEST("a graph refuses work that drops a tensor which it reads") {
  auto y = zeros<float>({3}, Cuda{});
  CHECK_FAILS(Graph::capture([&] { y = y + 1; }), ValueError, "y.assign(y + 1)");
  y = zeros<float>({3}, Cuda{});
  const Graph counting = Graph::capture([&] { y.assign(y + 1); });
  for (int round = 0; round < 5; ++round) counting.replay();
  CHECK(y.at({0}) == 5);
  // Also if another graph holds the tensor, or has made it.
  Floats z;
  const Graph doubling = Graph::capture([&] { z = y * 2; });
  CHECK_FAILS(Graph::capture([&] { z = z + 1; }), ValueError, "assign");
  CHECK_FAILS(Graph::capture([&] { y = y + 1; }), ValueError, "assign");
}

GPU_TEST("a graph reads pinned memory at each replay, whoever pinned it, and refuses other memory") {
  void* own = nullptr;
  REQUIRE(cudaMallocHost(&own, 4 * sizeof(float)) == cudaSuccess);
  const auto foreign = from_pointer(static_cast<float*>(own), {4}, {1}, Cpu{}, [](float* data) { cudaFreeHost(data); });
  for (const Tensor<float>& host : {empty_pinned<float>({4}), foreign, foreign.flip(0)}) {
    Floats y;
    const Graph graph = Graph::capture([&] { y = host.to(Cuda{}, {.non_blocking = true}); });
    for (const int round : {1, 2}) {
      host.assign(arange<float>(4) * round);
      graph.replay();
      CHECK(values(y) == values(host));
    }
  }
  const auto pageable = zeros<float>({4});
  const auto target = zeros<double>({2, 4}, Cuda{});
  CHECK_FAILS(Graph::capture([&] { return pageable.to(Cuda{}, {.non_blocking = true}); }), ValueError, "not pinned");
  CHECK_FAILS(Graph::capture([&] { target.assign(pageable, {.non_blocking = true}); }), ValueError, "not pinned");
}
