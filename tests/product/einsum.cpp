#include <map>
#include <utility>

#include "support/testing.h"

namespace {

/// One loop over every value of every letter.
Values by_loop(const std::vector<std::string>& terms, const std::string& output,
               const std::vector<AnyTensor<>>& operands, const std::map<char, int64_t>& sizes) {
  int64_t entries = 1;
  int64_t combinations = 1;
  for (const char letter : output) entries *= sizes.at(letter);
  for (const auto& [letter, size] : sizes) combinations *= size;
  std::vector<Values> elements;
  elements.reserve(operands.size());
  for (const AnyTensor<>& operand : operands) elements.push_back(host_values(operand));
  Values result(entries);
  std::map<char, int64_t> at;
  for (int64_t combination = 0; combination < combinations; ++combination) {
    int64_t rest = combination;
    for (const auto& [letter, size] : sizes) at[letter] = std::exchange(rest, rest / size) % size;
    Wide product = 1;
    for (size_t index = 0; index < terms.size(); ++index) {
      int64_t position = 0;
      for (int dim = 0; dim < operands[index].ndim(); ++dim)
        position = position * operands[index].size(dim) + at[terms[index][dim]] % operands[index].size(dim);
      product *= elements[index][position];
    }
    int64_t position = 0;
    for (const char letter : output) position = position * sizes.at(letter) + at[letter];
    result[position] += product;
  }
  return result;
}

}  // namespace

DEVICE_TEST("einsum of drawn equations is a plain loop") {
  Draw draw(90);
  const std::string letters = "abcYZ";
  for (int round = 0; round < 300; ++round) {
    // Their values are so small and so few that every sum is exact.
    const auto dtype = draw.one_of<DType>({DType::Bool, DType::Int8, DType::Int64, DType::Float64, DType::Complex128});
    std::map<char, int64_t> drawn;
    for (const char letter : letters) drawn[letter] = round % 40 == 7 ? draw.integer(0, 2) : draw.integer(1, 4);
    std::map<char, int64_t> sizes;
    std::vector<std::string> terms(round % 10 == 0 ? 10 : draw.integer(1, 4));
    std::vector<AnyTensor<>> operands;
    std::vector<AnyTensor<D>> mirrors;
    std::string equation;
    for (std::string& term : terms) {
      const char stretched = letters[draw.integer(0, 4)];
      Shape shape;
      for (int64_t dim = draw.integer(0, 4); dim > 0; --dim) {
        term += letters[draw.integer(0, 4)];
        shape.push_back(term.back() == stretched ? 1 : drawn[term.back()]);
        if (shape[-1] != 1 || !sizes.contains(term.back())) sizes[term.back()] = shape[-1];
      }
      Values entries(shape.numel());
      for (Wide& entry : entries) {
        entry =
            Wide(draw.integer(dtype == DType::Bool ? 0 : -2, 1), dtype == DType::Complex128 ? draw.integer(-1, 1) : 0);
      }
      mirrors.push_back(mirror<D>(operands.emplace_back(draw.strided(entries, shape, dtype))));
      equation += (operands.size() > 1 ? "," : "") + term;
    }
    std::string output;
    for (const auto& [letter, size] : sizes) {
      if (draw.integer(0, 1) == 0) output.insert(draw.integer(0, std::ssize(output)), 1, letter);
    }
    equation += "->" + output;
    INFO(equation, dtype);
    const AnyTensor<D> result = einsum(equation, mirrors);
    Shape shape;
    for (const char letter : output) shape.push_back(sizes[letter]);
    REQUIRE(result.shape() == shape);
    REQUIRE(result.dtype() == dtype);
    REQUIRE(result.is_contiguous());
    const AnyTensor<> exact = host_tensor(by_loop(terms, output, operands, sizes), shape, DType::Complex128);
    REQUIRE(values(result) == values(cast(dtype == DType::Int8 ? cast(exact, DType::Int64) : exact, dtype)));
  }
}

DEVICE_TEST("einsum with ellipses, and with no arrow") {
  const auto x = arange<int>(8, D{}).view({2, 2, 2});
  const auto y = tensor<float>({{1, -1}, {0.5, 2}}, D{});
  const Tensor<float, D> product = einsum("...ij, ...jk -> ...ik", x, y);
  CHECK(values(product) == Values{0.5, 2, 3.5, 4, 6.5, 6, 9.5, 8});
  CHECK(values(einsum("...ij,jk", lazy(x) + 0, y)) == values(product));
  CHECK(values(einsum("...ii", x)) == Values{3, 11});
  CHECK(values(einsum("i...i->...i", x)) == Values{0, 5, 2, 7});
  CHECK(values(einsum("...i->i", x)) == Values{12, 16});
  CHECK(values(einsum("aB", y)) == Values{1, 0.5, -1, 2});  // capitals come first
  CHECK(values(einsum("...,...", x[0].narrow(1, 0, 1), y[1])) == Values{0, 0, 1, 4});
  CHECK(values(einsum(",", y[0][1], y[1][1])) == Values{-2});
  CHECK(einsum("", y[0][1]).item() == -1);
}

DEVICE_TEST("einsum gives a tensor of its own, and rounds half types once") {
  const auto x = ones<float>({2, 2}, D{});
  einsum("ij", x).assign(5);
  einsum("ii->i", x).assign(5);
  CHECK(values(x) == Values(4, 1));
  const auto large = cast<Half>(eye<int>(20, D{}) * 1024);
  const auto small = cast<Half>(eye<float>(20, D{}) / 1024);
  CHECK(values(einsum("ij,jk,kl->il", large, large, small)) == values(large));
  CHECK(values(einsum("ij,jk,kl->il", small, large, large)) == values(large));
  CHECK(einsum("i,j->", full<Half>({100}, 1024, D{}), small[0]).item() == 100);
}

DEVICE_TEST("einsum finds an order that needs no huge product") {
  constexpr int64_t length = int64_t{1} << 21;  // a matrix of this order fits no memory
  const auto x = ones<double>({length, 2}, D{});
  CHECK(einsum("ia,ja,jb,kb,k->i", x, x, x, x, x.select(1, 0))[-1].item() == 4.0 * length * length);
  const auto few = x.narrow(1, 0, 1) / 1024 / 2048;
  CHECK(
      einsum("ia,ja,jb,kb,kc,lc,ld,md,me,ne,n->i", x, few, x, few, x, few, x, few, x, few, x.select(1, 0))[0].item() ==
      32);
}

DEVICE_TEST("einsum names the fault of an equation") {
  const auto x = ones<float>({2, 3}, D{});
  CHECK_FAILS(einsum("ij,jk", x), ValueError, "einsum: \"ij,jk\" is for 2 operands, got 1");
  CHECK_FAILS(einsum("ij", std::vector<Tensor<float, D>>{}), ValueError, "is for 1 operands, got 0");
  CHECK_FAILS(einsum("i1", x), ValueError, "has neither a letter from a to z or A to Z nor \"...\" at \"1\"");
  CHECK_FAILS(einsum("i..", x), ValueError, "at \"..\"");
  CHECK_FAILS(einsum("ij->i->j", x), ValueError, "at \"->j\"");
  CHECK_FAILS(einsum("ij-i", x), ValueError, "at \"-i\"");
  CHECK_FAILS(einsum("{}", x), ValueError, "at \"{}\"");
  CHECK_FAILS(einsum("...i...", x), ValueError, "has two ellipses in one term");
  CHECK_FAILS(einsum("ij->k", x), ValueError, "has 'k' in its result, but in no operand");
  CHECK_FAILS(einsum("ij->ii", x), ValueError, "has 'i' twice in its result");
  CHECK_FAILS(einsum("ijk", x), ShapeError, "einsum: \"ijk\" names 3 dimensions, but operand 0 has the shape [2, 3]");
  CHECK_FAILS(einsum("ij,j", x, x), ShapeError, "\"j\" names 1 dimensions, but operand 1");
  CHECK_FAILS(einsum("ij,jk", x, x), ShapeError, "'j' has the size 3, but 2 in operand 1, of the shape [2, 3]");
  CHECK_FAILS(einsum("ii", x.narrow(0, 0, 1)), ShapeError, "'i' has the size 1, but 3 in operand 0");
  CHECK_FAILS(einsum("...,...", x, x.mT()), ShapeError, "a dimension of \"...\" has the size 2, but 3");
  CHECK_FAILS(einsum(std::string(64, ','), std::vector(65, x[0][0])), ValueError, "has more than 64 operands");
  CHECK(einsum(std::string(63, ','), std::vector(64, x[0][0] * 2)).item() == 0x1p64);
  const auto cube = ones<float>(Shape::filled(9, 2), D{});
  CHECK_FAILS(einsum("abcdefghi,jklmnopqr", cube, cube), ShapeError,
              "einsum: the result would have more than 16 dimensions");
}
