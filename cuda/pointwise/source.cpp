#include "source.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/format_text.h"
#include "embedded_headers.h"
#include "jit/jit.h"

namespace wick::detail::cuda {
namespace {

std::string camel_case(std::string_view snake_case) {
  std::string name;
  bool starts_word = true;
  for (const char letter : snake_case) {
    if (letter != '_') name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return name;
}

void append_item(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

/// The parts of a Body for the skeleton.
class Body {
 public:
  std::string statements;

  void add_output(DType dtype, std::string_view name) {
    append_item(output_types_, type_name(dtype));
    append_item(parameters_, format_text("{}& {}", type_name(dtype), name));
  }

  /// After all outputs.
  void add_input(DType dtype, std::string_view name) {
    append_item(input_types_, type_name(dtype));
    append_item(parameters_, format_text("{} {}", type_name(dtype), name));
  }

  std::string source(size_t constants, bool is_pure) const {
    return format_text(R"(
namespace wick::detail::cuda {{
struct Body {{
  using Outputs = Types<{}>;
  using Inputs = Types<{}>;
  static constexpr int constants = {};
  static constexpr bool is_pure = {};
  __device__ __forceinline__ static void apply(const Constant* constant, {}) {{
{}  }}
}};
}}
)",
                       output_types_, input_types_, constants, is_pure, parameters_, statements);
  }

 private:
  std::string output_types_;
  std::string input_types_;
  std::string parameters_;
};

std::string_view user_type_name(DType dtype) {
  if (kind_of(dtype) != Kind::Complex) return type_name(computed_dtype(dtype));
  return dtype == DType::Complex64 ? "wick::complex<float>" : "wick::complex<double>";
}

/// The user's statements as a function of their own, which sees none of our names.
std::string user_function(const ElementCode& code) {
  std::string parameters;
  for (size_t operand = 0; operand < code.operands.size(); ++operand) {
    append_item(parameters,
                format_text("[[maybe_unused]] {}& {}", user_type_name(code.operands[operand]), operand_names[operand]));
  }
  for (const auto& [name, dtype] : code.names)
    append_item(parameters, format_text("const {} {}", user_type_name(dtype), name));
  // What is left out need not be parsed.
  const auto is_complex = [](DType dtype) { return kind_of(dtype) == Kind::Complex; };
  const bool has_complex = std::ranges::any_of(code.operands, is_complex) ||
                           std::ranges::any_of(code.names | std::views::values, is_complex);
  return format_text(
      "{}{}{}{}{}__device__ __forceinline__ void wick_statements({}) {{\n"
      "#pragma nv_diag_error expr_has_no_effect\n#line 1 \"{}\"\n{}\n\n;}}\n"
      "#pragma nv_diag_default expr_has_no_effect\n#line 1 \"wick\"\n",
      embedded::prelude, embedded::user_prelude, embedded::element, has_complex ? embedded::functions : "",
      has_complex ? embedded::user_complex : "", parameters, code.operation, code.statements);
}

/// Runs the user's function on x, y and z, which start as `x_before` and so on.
std::string user_call(const ElementCode& code) {
  std::string statements;
  std::string arguments;
  for (size_t operand = 0; operand < code.operands.size(); ++operand) {
    statements +=
        format_text("    {0} {1} = {1}_before;\n", user_type_name(code.operands[operand]), operand_names[operand]);
    append_item(arguments, operand_names.substr(operand, 1));
  }
  for (size_t index = 0; index < code.names.size(); ++index) {
    append_item(arguments, format_text("constant[{}].as<{}>()", index, type_name(code.names[index].second)));
  }
  return statements + format_text("    wick_statements({});\n", arguments);
}

std::string assignment_mark(size_t operand) { return format_text("// wick: {} is assigned", operand_names[operand]); }

Body body_of(const Program& program) {
  const auto name = [](StepIndex step) { return format_text("value{}", step); };
  Body body;
  std::string assignments;
  for (size_t output = 0; output < program.results.size(); ++output) {
    body.add_output(program.steps[program.results[output]].dtype, format_text("output{}", output));
    assignments += format_text("    output{} = value{};\n", output, program.results[output]);
  }
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    if (step.action == Step::Action::Input) {
      body.add_input(step.dtype, format_text("value{}", index));
    } else {
      body.statements +=
          format_text("    const {} value{} = {};\n", type_name(step.dtype), index, step_source(step, name));
    }
  }
  body.statements += assignments;
  return body;
}

std::string pointwise_kernel(Traversal traversal) {
  return format_text(
      R"(
namespace wick::detail::cuda {{
using Kernel = Skeleton<Body>;
extern "C" __global__ void __launch_bounds__(block_threads) {}(const __grid_constant__ Geometry geometry,
    const __grid_constant__ Kernel::Operands operands, const __grid_constant__ Kernel::Constants constants) {{
  Kernel::run<Kernel::{}>(geometry, operands, constants);
}}
}}
)",
      generated_kernel_name,
      std::array{"Packed", "Scattered", "Tiled", "Column", "Single", "Packs"}.at(static_cast<size_t>(traversal)));
}

}  // namespace

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, dtype_count> names{
      "bool",     "int8_t", "int16_t",  "int32_t", "int64_t", "uint8_t",          "uint16_t",         "uint32_t",
      "uint64_t", "Half",   "BFloat16", "float",   "double",  "ComplexOf<float>", "ComplexOf<double>"};
  return names.at(static_cast<size_t>(dtype));
}

std::string step_source(const Step& step, FunctionRef<std::string(StepIndex)> name) {
  const std::string_view type = type_name(step.dtype);
  if (step.action == Step::Action::Constant) return format_text("constant[{}].as<{}>()", step.arguments[0], type);
  std::string arguments;
  for (const StepIndex operand : step.operands()) append_item(arguments, name(operand));
  if (step.action == Step::Action::Cast) return format_text("convert<{}>({})", type, arguments);
  return format_text("fn::{}::apply({})", camel_case(signature_of(step.function).name), arguments);
}

std::string body_source(const Program& program) {
  return format_text("{}{}{}{}", embedded::prelude, embedded::element, embedded::functions,
                     body_of(program).source(program.constants.size(), true));
}

std::string generate_source(const Program& program, Traversal traversal) {
  return body_source(program) + embedded::skeleton + pointwise_kernel(traversal);
}

std::string generate_source(const ElementCode& code, OperandSet assigned, Traversal traversal) {
  Body body;
  body.statements = user_call(code);
  for (size_t operand = 0; operand < code.operands.size(); ++operand) {
    if (!assigned[operand]) continue;
    body.add_output(code.operands[operand], format_text("{}_after", operand_names[operand]));
    body.statements += format_text("    {0}_after = {0};\n", operand_names[operand]);
  }
  for (size_t operand = 0; operand < code.operands.size(); ++operand) {
    body.add_input(code.operands[operand], format_text("{}_before", operand_names[operand]));
  }
  return user_function(code) + embedded::skeleton + body.source(code.names.size(), false) + pointwise_kernel(traversal);
}

/// The optimiser drops the mark of an operand whose bits cannot change, through whatever macro or reference.
OperandSet probe_assignments(const ElementCode& code, int architecture) {
  std::string parameters;
  std::string marks;
  for (size_t operand = 0; operand < code.operands.size(); ++operand) {
    parameters += format_text(", {} {}_before", user_type_name(code.operands[operand]), operand_names[operand]);
    marks += format_text("    if (differ(Constant::of({0}), Constant::of({0}_before))) asm volatile(\"{1}\");\n",
                         operand_names[operand], assignment_mark(operand));
  }
  const std::string source = format_text(R"({}
namespace wick::detail {{
__device__ __forceinline__ bool differ(Constant a, Constant b) {{
  return a.storage.words[0] != b.storage.words[0] || a.storage.words[1] != b.storage.words[1];
}}
__global__ void probe(const Constant* constant{}) {{
{}{}}}
}}
)",
                                         user_function(code), parameters, user_call(code), marks);
  const std::string ptx =
      compile_cached({.source = source, .architecture = architecture, .kernel_name = {}, .wants_machine_code = false})
          .ptx;
  OperandSet assigned;
  for (size_t operand = 0; operand < code.operands.size(); ++operand)
    assigned[operand] = ptx.find(assignment_mark(operand)) != std::string::npos;
  return assigned;
}

}  // namespace wick::detail::cuda
