// An unevaluated pointwise graph with its types erased: what an Expr holds.

namespace wick::detail {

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
  DType dtype() const { return description().dtype; }
  const ExpressionNode& node() const { return *node_; }

  /// Whether it is only a tensor, which the description then is.
  bool is_tensor() const;

 private:
  std::shared_ptr<const ExpressionNode> node_;
};

Expression cast(const Expression& expression, DType dtype);
Array evaluate(const Expression& expression);

/// As `evaluate`, but an expression that is only a tensor gives that tensor.
Array materialise(const Expression& expression);

/// Those of one shape and device are computed in one pass.
void evaluate(std::span<const Expression* const> expressions, std::span<Array> results);
void assign(const Array& target, const Expression& source);

}  // namespace wick::detail
