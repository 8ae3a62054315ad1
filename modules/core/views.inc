// Views of erased arrays, which share the storage and move no element.

export namespace wick {

/// As Python's `start:stop:step`: negative positions count from the end, and positions outside are clamped.
struct Slice {
  std::optional<int64_t> start{};
  std::optional<int64_t> stop{};
  int64_t step = 1;
};

}  // namespace wick

export namespace wick::detail {

using Subscript = std::variant<int64_t, Slice>;

/// Nothing if the elements would have to move.
std::optional<Array> try_view(std::string_view operation, const Array& array, const Shape& shape);
Array view(const Array& array, const Shape& shape);
Array expand(const Array& array, const Shape& shape);
Array permute(const Array& array, const Dims& dims);
Array transpose(Array array, int64_t dim0, int64_t dim1);
Array squeeze(Array array);
Array squeeze(Array array, int64_t dim);
Array unsqueeze(Array array, int64_t dim);
Array flip(Array array, int64_t dim);
Array narrow(Array array, int64_t dim, int64_t start, int64_t length);
Array select(Array array, int64_t dim, int64_t index);
Array slice(Array array, int64_t dim, const Slice& range);
Array subscript(Array array, std::span<const Subscript> subscripts);
Array unfold(Array array, int64_t dim, int64_t size, int64_t step);
Array diagonal(Array array, int64_t offset, int64_t dim1, int64_t dim2);
Array as_strided(Array array, const Shape& shape, const Strides& strides, std::optional<int64_t> offset);

/// Checks only the shape, and that the strides match it in length.
Array with_layout(std::string_view operation, Array array, const Shape& shape, const Strides& strides);

/// The same elements with each expanded dimension shrunk back to size 1.
Array unexpanded(Array array);

/// The parts of a contiguous complex array, as a flat real one.
Array real_parts(Array array);

/// From the first element to that with these indices, in elements.
int64_t offset_of(std::string_view operation, const Array& array, const Shape& index);

/// A view of the element with these indices.
Array element_at(Array array, const Shape& index);

}  // namespace wick::detail
