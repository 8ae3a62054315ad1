// Files of named tensors: NumPy's .npz, and .safetensors.

namespace wick::detail {

class Members;

}  // namespace wick::detail

export namespace wick {

using Metadata = std::map<std::string, std::string>;

/// An open file, whose tensors are read on demand. Copies share it, and any thread may read.
class TensorFile {
 public:
  /// In the file's order, with those that cannot be read.
  [[nodiscard]] std::vector<std::string> names() const;

  /// Whether the file has a member of that name.
  [[nodiscard]] bool contains(std::string_view name) const;

  /// Reads a new tensor. Throws IoError if there is none of that name, or it is damaged or of an unsupported type.
  [[nodiscard]] AnyTensor<Cpu> at(std::string_view name) const;

  /// Empty for a .npz file.
  [[nodiscard]] Metadata metadata() const;

  // Copying stands in for moving, so that no file is ever empty.
  TensorFile(const TensorFile&) = default;
  TensorFile& operator=(const TensorFile&) = default;

  /// For wick's own use.
  explicit TensorFile(std::shared_ptr<detail::Members> members) : members_(std::move(members)) {}

 private:
  std::shared_ptr<detail::Members> members_;
};

/// What to save: `{{"w", w}, {"b", b}}`, or a range of such pairs, such as a std::map. They may be on any devices.
class NamedTensors {
 public:
  struct Entry {
    template <TensorOrExpr X>
    Entry(std::string_view entry_name, const X& tensor) : name(entry_name), array(detail::stored(tensor)) {}

    std::string_view name;
    detail::Array array;
  };

  NamedTensors();
  NamedTensors(std::initializer_list<Entry> entries);
  template <class Pairs>
    requires requires(const Pairs& pairs) { Entry(pairs.begin()->first, pairs.begin()->second); }
  NamedTensors(const Pairs& pairs) : NamedTensors() {
    for (const auto& [name, tensor] : pairs) add(name, tensor);
  }
  NamedTensors(NamedTensors&& other) noexcept;
  ~NamedTensors();

  /// Appends a tensor, whose storage it shares.
  template <TensorOrExpr X>
  void add(std::string_view name, const X& tensor) {
    add({name, tensor});
  }

  /// For wick's own use.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const detail::Arrays& arrays() const { return arrays_; }

 private:
  void add(const Entry& entry);

  std::vector<std::string> names_;
  detail::Arrays arrays_;
};

struct NpzOptions {
  bool compress = false;
};

struct SafetensorsOptions {
  Metadata metadata{};
};

/// Opens a .npz file. It reads only the list of tensors, and throws IoError if that is damaged.
[[nodiscard]] TensorFile load_npz(const Path& path);

/// Opens a .safetensors file, or all shards of a checkpoint by its .json index. It reads only the list of tensors, and
/// throws IoError if that is damaged. FP8 tensors are read as BFloat16.
[[nodiscard]] TensorFile load_safetensors(const Path& path);

/// Replaces the file whole, or throws IoError and leaves it as it was. The format has no BFloat16.
void save_npz(const Path& path, const NamedTensors& tensors, const NpzOptions& options = {});

/// Replaces the file whole, or throws IoError and leaves it as it was. The format has no std::complex<double>.
void save_safetensors(const Path& path, const NamedTensors& tensors, const SafetensorsOptions& options);

/// Saves the tensors with no metadata.
void save_safetensors(const Path& path, const NamedTensors& tensors);

}  // namespace wick
