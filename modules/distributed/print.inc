// Sharded tensors and results as text. A rank prints its own rows, and needs no other.

export namespace wick::detail {

std::string render(const Shards& x, std::string_view element_format);

}  // namespace wick::detail

namespace wick::detail {

template <class T, class D>
inline constexpr const char* names_in<ShardedQr<T, D>> = "ShardedQr q r";
template <class T, class D>
inline constexpr const char* names_in<ShardedSvd<T, D>> = "ShardedSvd u s vh";
template <class T, class D>
inline constexpr const char* names_in<SortedShards<T, D>> = "SortedShards values indices";
template <class T, class D>
inline constexpr const char* names_in<UniqueShards<T, D>> = "UniqueShards values inverse counts";

}  // namespace wick::detail
