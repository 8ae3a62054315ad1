// Writes a program as a Body for the skeleton.
#include <cctype>
#include <format>

#include "embedded_headers.h"
#include "kernels.h"

namespace wick::detail::cuda {
namespace {

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, dtype_count> names{
      "bool",     "int8_t", "int16_t",  "int32_t", "int64_t", "uint8_t",          "uint16_t",         "uint32_t",
      "uint64_t", "Half",   "BFloat16", "float",   "double",  "ComplexOf<float>", "ComplexOf<double>"};
  return names.at(static_cast<size_t>(dtype));
}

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

std::string expression(const Step& step) {
  const std::string_view type = type_name(step.dtype);
  if (step.action == Step::Action::Constant) return std::format("constant[{}].as<{}>()", step.arguments[0], type);
  if (step.action == Step::Action::Cast) return std::format("convert<{}>(value{})", type, step.arguments[0]);
  const Signature& signature = signature_of(step.function);
  std::string arguments;
  for (int position = 0; position < signature.arity; ++position) {
    append_item(arguments, std::format("value{}", step.arguments.at(position)));
  }
  return std::format("fn::{}::apply({})", camel_case(signature.name), arguments);
}

}  // namespace

std::string generate_source(const Program& program, Traversal traversal) {
  std::string output_types;
  std::string input_types;
  std::string parameters;
  std::string statements;
  std::string assignments;
  for (size_t output = 0; output < program.results.size(); ++output) {
    const std::string_view type = type_name(program.steps[program.results[output]].dtype);
    append_item(output_types, type);
    append_item(parameters, std::format("{}& output{}", type, output));
    assignments += std::format("    output{} = value{};\n", output, program.results[output]);
  }
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    if (step.action == Step::Action::Input) {
      append_item(input_types, type_name(step.dtype));
      append_item(parameters, std::format("{} value{}", type_name(step.dtype), index));
    } else {
      statements += std::format("    const {} value{} = {};\n", type_name(step.dtype), index, expression(step));
    }
  }
  return std::format(R"({}
namespace wick::detail::cuda {{
struct Body {{
  using Outputs = Types<{}>;
  using Inputs = Types<{}>;
  static constexpr int constants = {};
  __device__ __forceinline__ static void apply(const Constant* constant, {}) {{
{}{}  }}
}};
using Kernel = Skeleton<Body>;
extern "C" __global__ void __launch_bounds__(block_threads) {}(const __grid_constant__ Geometry geometry,
    const __grid_constant__ Kernel::Operands operands, const __grid_constant__ Kernel::Constants constants) {{
  Kernel::run<Kernel::{}>(geometry, operands, constants);
}}
}}
)",
                     embedded_headers, output_types, input_types, program.constants.size(), parameters, statements,
                     assignments, generated_kernel_name, traversal == Traversal::Linear ? "Linear" : "Tiled");
}

}  // namespace wick::detail::cuda
