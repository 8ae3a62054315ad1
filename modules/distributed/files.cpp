// One .npy file, of which each rank touches only its own rows.
module;

#include <fcntl.h>

#include <cstdio>
#include <format>
#include <optional>
#include <random>
#include <string>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "io/npy_header.h"
#include "io/replacing_file.h"

module wick.distributed;

import :steps;

namespace wick::detail {
namespace {

/// The draft starts with the token until it is whole. A file of its name on another disk does not.
void write_rows(const std::string& draft, const std::string& token, int64_t offset, const Array& rows) {
  if (rows.numel() == 0) return;
  const Descriptor file(open(draft.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  check_call(file.is_open() || errno == ENOENT);
  std::string start(token.size(), '\0');
  if (!file.is_open() || pread(file.get(), start.data(), start.size(), 0) < 0 || start != token)
    throw IoError("this rank does not see the folder that rank 0 does");
  for_each_saved_part(rows, [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), offset);
      check_call(written > 0 || errno == EINTR);
      if (written <= 0) continue;
      bytes.remove_prefix(written);
      offset += written;
    }
  });
  check_call(fsync(file.get()) == 0);
}

}  // namespace

Shards load_npy(const World& world, const Path& path, const DType* dtype, FunctionRef<DeviceId()> device) {
  return Call(world, "load_npy").with("path", path.string()).run([&] {
    Starts starts;
    const Array rows = load_npy_rows(path, [&](DType stored, const Shape& shape) {
      if (dtype != nullptr && !holds_all_of(*dtype, stored)) {
        throw DTypeError(format_text("'{}' holds {}, of which {} would lose values; load that, and cast it",
                                     path.string(), stored, *dtype));
      }
      starts = Starts::balanced(shape[0], world.size());
      return Slice{starts[world.rank()], starts[world.rank() + 1]};
    });
    Shards loaded{world, cast(to_device(rows, device()), dtype != nullptr ? *dtype : rows.dtype), starts};
    return Call(world, "load_npy").with(loaded).run([&] { return loaded; });
  });
}

void save_npy(const Path& path, const Shards& x) {
  const World& world = x.world;
  Call(world, "save_npy").with(x).with("path", path.string()).run([&] {
    if (world.size() == 1) return save_npy(path, x.local), true;
    try {
      const std::string preamble = npy_preamble(x.local.dtype, x.shape());
      std::optional<ReplacingFile> file;
      std::string token;
      if (world.rank() == 0) {
        std::random_device source;
        token = format_text("{:08x}{:08x}", source(), source());
        file.emplace(path.string(), false).write(token);
        check_call(std::fflush(file->stream()) == 0 && fsync(fileno(file->stream())) == 0);
      }
      token = world.erased().broadcast(token, 0);
      const int64_t offset = std::ssize(preamble) + x.offset() * row_size(x.local.shape) * x.local.element_size();
      write_rows(world.erased().broadcast(file ? file->draft_name() : "", 0), token, offset, x.local);
      world.erased().agree();
      if (!file) return true;
      check_call(std::fseek(file->stream(), 0, SEEK_SET) == 0);
      file->write(preamble);
      file->commit();
    } catch (const IoError& cause) {
      if (world.erased().has_thrown()) throw;
      throw IoError(format_text("cannot write '{}': {}", path.string().c_str(), cause.what()));
    }
    return true;
  });
}

}  // namespace wick::detail
