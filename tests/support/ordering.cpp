#include <cstring>
//
#include "ordering.h"

namespace {

Values smooth_values(Draw& draw, int64_t count, DType dtype) {
  const long double scale = dtype >= DType::Float16 ? 1 : std::ldexp(1.0L, 8 * static_cast<int>(size_of(dtype)) - 3);
  const long double centre = dtype >= DType::UInt8 && dtype <= DType::UInt64 ? 2 : 0;
  Values chosen = draw.fractions(count, DType::Float64);
  const Values noise = draw.fractions(count, DType::Float64);
  for (int64_t index = 0; index < count; ++index) chosen[index] = (chosen[index] + noise[index] + centre) * scale;
  return chosen;
}

Values numbers(Draw& draw, int64_t count, DType dtype, Spread spread) {
  Values chosen = spread == Spread::Wild ? draw.values(count, dtype) : smooth_values(draw, count, dtype);
  if (spread == Spread::Monotonic) {
    std::ranges::sort(chosen, {}, [sign = draw.one_of<int>({-1, 1})](Wide value) { return sign * value.real(); });
  }
  if (spread != Spread::Wild && spread != Spread::Masked) return chosen;
  std::vector<double> special{0.0, -0.0};
  if (dtype >= DType::Float16) special.push_back(-inf);
  if (dtype >= DType::Float16 && spread == Spread::Wild)
    special.insert(special.end(), {inf, not_a_number, -not_a_number});
  for (Wide& value : chosen) {
    if (draw.integer(0, spread == Spread::Wild ? 9 : 2) == 0) value = draw.one_of(special);
  }
  return chosen;
}

}  // namespace

AnyTensor<> spread_values(Draw& draw, const Shape& shape, DType dtype, Spread spread) {
  if (dtype == DType::Bool) return host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
  AnyTensor<> x = host_tensor(numbers(draw, shape.numel(), dtype, spread), shape, dtype);
  auto* data = x.visit([](const auto& typed) { return reinterpret_cast<std::byte*>(typed.data()); });
  const auto set_bits = [&](int64_t index, uint64_t bits) {
    std::memcpy(data + index * size_of(dtype), &bits, size_of(dtype));
  };
  const uint64_t base = draw.bits();
  const uint64_t cluster = (uint64_t{1} << draw.integer(1, 8 * size_of(dtype) - 1)) - 1;
  const uint64_t some_bytes = (draw.bits() & 0x0101010101010101) * 0xff;
  for (int64_t index = 0; index < x.numel(); ++index) {
    if (spread == Spread::Wild && draw.integer(0, 1) == 0) {
      set_bits(index, draw.integer(0, 19) == 0 ? ~uint64_t{0} : draw.bits());
    }
    if (spread == Spread::Clustered) set_bits(index, base ^ (draw.bits() & (draw.integer(0, 99) > 0 ? cluster : ~0UL)));
    if (spread == Spread::FewBytes) set_bits(index, base ^ (draw.bits() & some_bytes));
  }
  return x;
}

bool is_below(long double a, long double b) { return a < b || (!std::isnan(a) && std::isnan(b)); }

Chosen::Chosen(const AnyTensor<>& x, int64_t dim, const std::function<Columns(const Row&)>& choose)
    : dim_(dim), shape_(x.shape()) {
  const AnyTensor<> rows = x.transpose(dim, -1);
  const Values all = values(rows);
  const std::vector<std::string> bytes = host_bytes(rows);
  Row row(length_along(x, dim));
  for (size_t start = 0; start < all.size(); start += row.size()) {
    for (size_t column = 0; column < row.size(); ++column) row[column] = all[start + column].real();
    for (const int64_t column : choose(row)) {
      columns_.push_back(column);
      bytes_.push_back(bytes[start + column]);
    }
  }
  if (x.ndim() > 0) shape_[dim] = static_cast<int64_t>(choose(row).size());
}

void Chosen::check_indices(const AnyTensor<>& indices) const {
  REQUIRE(indices.shape() == shape_);
  REQUIRE(values(indices.transpose(dim_, -1)) == Values(columns_.begin(), columns_.end()));
}

void Chosen::check_values(const AnyTensor<>& values) const {
  REQUIRE(values.shape() == shape_);
  REQUIRE((host_bytes(values.transpose(dim_, -1)) == bytes_));
}

Chosen::Columns stable_order(const Chosen::Row& row, bool descending) {
  Chosen::Columns order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](int64_t a, int64_t b) { return descending ? is_below(row[b], row[a]) : is_below(row[a], row[b]); });
  return order;
}

Chosen stable_window(const AnyTensor<>& x, int64_t dim, bool descending, int64_t first, int64_t count) {
  return {x, dim, [&](const Chosen::Row& row) {
            const Chosen::Columns order = stable_order(row, descending);
            return Chosen::Columns(order.begin() + first, order.begin() + first + count);
          }};
}

std::pair<AnyTensor<>, int64_t> any_rows(Draw& draw, int64_t most_elements) {
  const Shape shape = draw.shape(4, most_elements);
  const Shape stored = draw.narrower(shape);
  const DType dtype = draw.one_of(ordered_dtypes);
  const Values elements = values(spread_values(draw, stored, dtype, draw.one_of(all_spreads)));
  const int64_t dims = std::max(shape.size(), 1);
  return {draw.strided(elements, stored, dtype).expand(shape), draw.integer(-dims, dims - 1)};
}
