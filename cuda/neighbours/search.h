// What the GPU's searches for nearest points share.
#pragma once

#include <numeric>

#include "backend/neighbours.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

class Searchable : public PointIndex {
 public:
  virtual void search(Context& context, const backend::FindNearest& job) const = 0;

 protected:
  /// GPU memory that lasts as long as the index.
  template <class T>
  T* own(const Gpu& gpu, int64_t count) {
    return reinterpret_cast<T*>(owned_.emplace_back(allocate(gpu, count * sizeof(T)))->data());
  }

  void record_stream() const {
    for (const std::shared_ptr<Memory>& memory : owned_) memory->record_stream();
  }

 private:
  std::vector<std::shared_ptr<Memory>> owned_;
};

inline constexpr int most_tree_dimensions = 4;
inline constexpr int most_few_points = 640;

/// For a k of 1, and as many dimensions as a tree takes.
void search_few_points(const Context& context, const backend::FindNearest& job);

/// A tree of boxes, for few dimensions.
std::shared_ptr<const Searchable> build_tree(Context& context, const Array& points);

/// Products of halves rule most points out.
std::shared_ptr<const Searchable> build_filter(Context& context, const Array& points);

/// Contiguous floats or doubles [count, dimension], for kernels whose time does not depend on which.
class Coordinates {
 public:
  explicit Coordinates(const Array& points)
      : data_(points.data), are_doubles_(points.dtype == DType::Float64), dimension_(points.shape[1]) {}

  WICK_HOST_DEVICE int64_t dimension() const { return dimension_; }

  WICK_HOST_DEVICE double operator()(int64_t point, int64_t axis) const {
    const int64_t offset = point * dimension_ + axis;
    return are_doubles_ ? static_cast<const double*>(data_)[offset] : static_cast<const float*>(data_)[offset];
  }

 private:
  const void* data_;
  bool are_doubles_;
  int64_t dimension_;
};

/// An order of fewer than 2^32 points in which any first ones are spread evenly over all.
class SpreadOrder {
 public:
  SpreadOrder(int64_t count, uint64_t stride) : count_(count), stride_(stride) {}
  explicit SpreadOrder(int64_t count) : SpreadOrder(count, count * 618 / 1000 + 1) {
    while (std::gcd(count_, stride_) != 1) ++stride_;
  }

  WICK_HOST_DEVICE int64_t count() const { return static_cast<int64_t>(count_); }
  WICK_HOST_DEVICE int64_t operator[](uint64_t position) const {
    return static_cast<int64_t>(position * stride_ % count_);
  }

 private:
  uint64_t count_;
  uint64_t stride_;
};

/// Where most points lie, by a sample of them, so that a few far ones do not count. It writes the median of each
/// axis, and then a distance from those within which most points have all their coordinates.
void find_centre_and_spread(Context& context, const Array& points, double* centre_and_spread);

}  // namespace wick::detail::cuda
