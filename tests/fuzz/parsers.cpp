// libFuzzer's entry to the parsers of file formats. They may throw IoError, and nothing else may go wrong.
#include <cstdlib>
#include <cstring>

#include "core/error.h"
#include "io/market_text.h"
#include "io/npy_header.h"
#include "io/safetensors_header.h"
#include "io/safetensors_index.h"

using namespace wick;
using namespace wick::detail;

namespace {

class TextInput final : public ByteSource {
 public:
  explicit TextInput(std::string_view text) : text_(text) { remaining_ = std::ssize(text); }

  int64_t stored_size() const override { return std::ssize(text_); }

 private:
  void fill(void* buffer, int64_t bytes) override {
    std::memcpy(buffer, text_.data() + text_.size() - remaining_, bytes);
  }

  std::string_view text_;
};

void require(bool holds) {
  if (!holds) std::abort();
}

void fuzz_npy(std::string_view text) {
  TextInput input(text);
  const NpyHeader header = read_npy_header(input);
  const std::string written = npy_preamble(header.dtype, header.shape);
  TextInput again(written);
  require(read_npy_header(again).shape == header.shape && again.remaining() == 0);
}

/// The length is put in front, so that the fuzzer need not find it. The data follows a NUL.
void fuzz_safetensors(std::string_view text) {
  const uint64_t length = std::min(text.find('\0'), text.size());
  const std::string file = std::string(reinterpret_cast<const char*>(&length), sizeof length) += text;
  TextInput input(file);
  for (const StoredTensor& tensor : read_safetensors_header(input).tensors)
    require(0 <= tensor.begin && tensor.begin <= tensor.end && tensor.end <= input.remaining());
}

void fuzz_index(std::string_view text) {
  TextInput input(text);
  for (const auto& entry : read_safetensors_index(input).entries)
    require(!entry.file.starts_with('/') && ('/' + entry.file + '/').find("/../") == std::string::npos);
}

void fuzz_matrix_market(std::string_view text) {
  const MarketMatrix matrix = parse_matrix_market(text);
  require(std::visit([](const auto& values) { return values.size(); }, matrix.values) == matrix.positions.size());
  for (const int64_t position : matrix.positions) require(0 <= position && position < matrix.rows * matrix.columns);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const auto fuzz : {fuzz_npy, fuzz_safetensors, fuzz_index, fuzz_matrix_market}) {
    try {
      fuzz({data, size});
    } catch (const IoError&) {
      continue;
    }
  }
  return 0;
}
