// NumPy's .npy files.

export namespace wick {

/// A file's name: a string, or a std::filesystem::path, whose header importers are thus spared.
class Path {
 public:
  Path(const char* name) : name_(name) {}
  Path(std::string_view name) : name_(name) {}
  Path(std::string name) : name_(std::move(name)) {}
  template <class FilesystemPath>
    requires requires(const FilesystemPath& path) {
      { path.native() } -> std::convertible_to<std::string>;
    }
  Path(const FilesystemPath& path) : name_(path.native()) {}

  /// The name, as it was given.
  [[nodiscard]] const std::string& string() const { return name_; }

 private:
  std::string name_;
};

/// Reads any numeric .npy file. One in Fortran order gives a tensor with column-major strides.
/// Throws IoError for any other file, before allocating more than the file holds.
[[nodiscard]] AnyTensor<Cpu> load_npy(const Path& path);

}  // namespace wick

export namespace wick::detail {

void save_npy(const Path& path, const Array& array);

/// Reads only the rows that `choose` names, given the file's dtype and shape. The first dimension must exist.
Array load_npy_rows(const Path& path, const std::function<Slice(DType, const Shape&)>& choose);

/// Calls `write` with the elements in row-major order, a bounded part at a time.
void for_each_saved_part(const Array& array, const std::function<void(std::string_view)>& write);

}  // namespace wick::detail

export namespace wick {

/// Replaces the file whole, or throws IoError and leaves it as it was. The format has no BFloat16.
template <TensorOrExpr X>
void save_npy(const Path& path, const X& x) {
  detail::save_npy(path, detail::stored(x));
}

}  // namespace wick
