// An unevaluated graph of pointwise steps, views and reductions, with its types erased: what an Expr holds.

export namespace wick::detail {

struct ExpressionNode;

/// Immutable, and shares its operands with the expressions that it was built from.
class Expression {
 public:
  Expression(Array tensor);
  explicit Expression(std::shared_ptr<const ExpressionNode> node) : node_(std::move(node)) {}

  // Copying stands in for moving, so that no expression is ever empty.
  Expression(const Expression&) = default;
  Expression& operator=(const Expression&) = default;

  /// The shape, dtype and device of its value.
  const Array& description() const;
  const Shape& shape() const { return description().shape; }
  DType dtype() const { return description().dtype; }
  const ExpressionNode& node() const { return *node_; }

  /// Whether it is only a tensor, which the description then is.
  bool is_tensor() const;

 private:
  std::shared_ptr<const ExpressionNode> node_;
};

Expression cast(const Expression& expression, DType dtype);
Array evaluate(const Expression& expression);

// As the views of arrays, with their errors.
Expression unsqueeze(const Expression& x, int64_t dim);
Expression squeeze(const Expression& x, int64_t dim);
Expression transpose(const Expression& x, int64_t dim0, int64_t dim1);
Expression slice(const Expression& x, int64_t dim, const Slice& range);
Expression subscript(const Expression& x, std::span<const Subscript> subscripts);
Expression reshape(const Expression& x, const Shape& requested);

/// As `evaluate`, but an expression that is only a tensor gives that tensor.
Array materialise(const Expression& expression);

/// Those that fit one pass are computed in it.
void evaluate(std::span<const Expression> expressions, std::span<Array> results);
void assign(const Array& target, const Expression& source);

/// Refuses a source on another device.
void assign(std::string_view operation, const Array& target, const Expression& source);

}  // namespace wick::detail
