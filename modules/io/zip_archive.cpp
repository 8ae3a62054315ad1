#include "zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "backend/error.h"

namespace wick::detail {
namespace {

using Archive = std::unique_ptr<zip, ZipDiscarder>;

Archive open_archive(const char* path, int flags) {
  int code = 0;
  Archive archive(zip_open(path, flags, &code));
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
  throw IoError(zip_error_strerror(&error));
}

void check(bool succeeded, const Archive& archive) {
  if (!succeeded) throw IoError(zip_strerror(archive.get()));
}

class EntryInput final : public ByteSource {
 public:
  EntryInput(const Archive& archive, size_t entry, int64_t file_size)
      : file_(zip_fopen_index(archive.get(), entry, 0), zip_fclose) {
    zip_stat_t status;
    check(file_ != nullptr && zip_stat_index(archive.get(), entry, 0, &status) == 0, archive);
    remaining_ = static_cast<int64_t>(std::min<uint64_t>(status.size, INT64_MAX));
    stored_size_ = static_cast<int64_t>(std::min<uint64_t>(status.comp_size, file_size));
  }

  int64_t stored_size() const override { return stored_size_; }

  /// libzip compares the checksum when it meets the end.
  void finish() {
    char extra = 0;
    if (read_some(&extra, 1) > 0) throw IoError("the entry goes on after its data");
  }

 private:
  int64_t read_some(void* buffer, int64_t bytes) {
    const int64_t count = zip_fread(file_.get(), buffer, bytes);
    if (count < 0) throw IoError(std::string("the entry is damaged: ") + zip_file_strerror(file_.get()));
    return count;
  }

  void fill(void* buffer, int64_t bytes) override {
    if (read_some(buffer, bytes) < bytes) throw IoError("the entry is damaged: it holds less than it says");
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  int64_t stored_size_;
};

/// Hands an entry's bytes to libzip, which asks for them as it writes the archive.
struct EntrySource {
  const ZipEntry& entry;
  std::exception_ptr& failure;
  std::string_view unread{};

  int64_t answer(void* data, uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_READ: {
        if (unread.empty()) unread = entry.next();
        const size_t count = unread.copy(static_cast<char*>(data), length);
        unread.remove_prefix(count);
        return static_cast<int64_t>(count);
      }
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        zip_stat_init(status);
        status->valid = ZIP_STAT_SIZE;
        status->size = entry.size;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR: {
        const zip_error_t error{ZIP_ER_READ, 0, nullptr};
        return zip_error_to_data(&error, data, length);
      }
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      default:
        return 0;
    }
  }

  static zip_int64_t call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto* source = static_cast<EntrySource*>(self);
    try {
      return source->answer(data, length, command);
    } catch (...) {
      source->failure = std::current_exception();
      return -1;
    }
  }
};

void add_entry(const Archive& archive, EntrySource& source, bool compresses) {
  constexpr uint16_t first_day_of_1980 = 0x21;
  constexpr uint32_t level = 6;  // zlib's default; libzip's is 9, and several times slower
  zip_source_t* bytes = zip_source_function(archive.get(), EntrySource::call, &source);
  const int64_t index = zip_file_add(archive.get(), source.entry.name.c_str(), bytes, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(bytes);
    throw IoError("the name " + excerpt(source.entry.name) + " is not UTF-8, or too long");
  }
  check(zip_set_file_compression(archive.get(), index, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE, level) == 0 &&
            zip_file_set_dostime(archive.get(), index, 0, first_day_of_1980, 0) == 0,
        archive);
}

}  // namespace

void ZipDiscarder::operator()(zip* archive) const { zip_discard(archive); }

ZipReader::ZipReader(const std::string& path) : file_size_(InputFile(path).stored_size()) {
  archive_ = open_archive(path.c_str(), ZIP_RDONLY);
}

size_t ZipReader::size() const { return zip_get_num_entries(archive_.get(), 0); }

std::string ZipReader::name(size_t entry) const {
  const char* found = zip_get_name(archive_.get(), entry, ZIP_FL_ENC_GUESS);
  check(found != nullptr, archive_);
  return found;
}

void ZipReader::read(size_t entry, const std::function<void(ByteSource&)>& consume) {
  EntryInput input(archive_, entry, file_size_);
  consume(input);
  input.finish();
}

void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries, bool compresses) {
  std::exception_ptr failure;
  std::vector<EntrySource> sources;
  sources.reserve(entries.size());
  Archive archive = open_archive(path.c_str(), ZIP_TRUNCATE);
  check(zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1) == 0, archive);
  for (const ZipEntry& entry : entries) add_entry(archive, sources.emplace_back(entry, failure), compresses);
  const bool is_closed = zip_close(archive.get()) == 0;
  if (is_closed) std::ignore = archive.release();  // libzip has freed it
  if (failure) std::rethrow_exception(failure);
  check(is_closed, archive);
}

}  // namespace wick::detail
