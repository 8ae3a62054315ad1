// The layout of erased arrays: checks of shapes, storage, and overlap.

export namespace wick {

/// The shape that both stretch to. They are aligned at their ends, and a size of 1 stretches.
[[nodiscard]] Shape broadcast_shapes(const Shape& a, const Shape& b);

}  // namespace wick

export namespace wick::detail {

/// Wraps a negative dimension. As in PyTorch, a 0-d tensor accepts 0 and -1.
int wrap_dim(std::string_view operation, int64_t dim, int ndim);

/// As `wrap_dim`, for operations that need a real dimension, which a 0-d tensor lacks.
int existing_dim(std::string_view operation, const Array& array, int64_t dim);

/// What the options give as `dims` or as `dim`. Throws ValueError for both.
Dims given_dims(std::string_view operation, const Dims& dims, std::optional<int64_t> dim);

/// Throws ShapeError for a negative size, or for more bytes than an int64_t counts.
void check_shape(std::string_view operation, const Shape& shape, DType dtype);

void check_same_device(std::string_view operation, const Array& a, const Array& b);

/// Throws ShapeError if a choice, such as of a largest element, has no candidates.
void check_choice(std::string_view operation, const Shape& shape, int64_t candidates);

void check_ndim(std::string_view operation, const Array& array, int ndim);
void check_contiguous(std::string_view operation, const Array& array);

/// For a call that would hand out the elements for writing.
[[noreturn]] void refuse_read_only(std::string_view operation);

/// Throws ShapeError for fewer than 2 dimensions.
void check_has_matrices(std::string_view operation, const Array& array);

/// Throws ShapeError unless matrices or vectors of these shapes can be multiplied.
void check_inner_sizes(std::string_view operation, const Shape& a, const Shape& b);

Shape broadcast(std::string_view operation, const Shape& a, const Shape& b);
int64_t size_along(const Array& array, int64_t dim);
bool is_contiguous(const Array& array);

/// Bytes relative to `data`: from the first that a non-empty array touches to just past the last.
struct Extent {
  int64_t begin;
  int64_t end;
};

/// Throws ShapeError if the strides overflow.
Extent extent_of(std::string_view operation, const Array& array);

/// Uninitialised and contiguous.
Array allocate(std::string_view operation, const Shape& shape, DType dtype, DeviceId device);
Array allocate_pinned(std::string_view operation, const Shape& shape, DType dtype);

/// Wraps the user's memory, which holds this extent of the array. `on_release` runs once the device is done with it.
/// Throws ValueError if a GPU cannot reach it.
std::shared_ptr<Memory> adopt_memory(const Array& array, Extent extent, std::function<void()> on_release);

/// In bytes, for the elements on their device.
int64_t required_alignment(const Array& array);

/// The dimensions from the slowest to the fastest.
Dims order_in_memory(const Array& array);

/// Whether the memory is not read-only, and the strides prove that no two elements share it.
bool is_writable(const Array& array);
void check_writable(std::string_view operation, const Array& array, std::string_view name);

/// Whether the memory that two non-empty arrays span overlaps.
bool may_overlap(const Array& a, const Array& b);

/// Whether writing to `target` could change an element of `input` that is yet to be read.
bool interferes(const Array& target, const Array& input);

}  // namespace wick::detail
