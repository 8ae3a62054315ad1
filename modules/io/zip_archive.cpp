#include "zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "core/error.h"
#include "core/fork.h"
#include "posix.h"

namespace wick::detail {
namespace {

struct Discarder {
  void operator()(zip_t* archive) const { zip_discard(archive); }
};
using Archive = std::unique_ptr<zip_t, Discarder>;

/// Lets libzip call `Source::answer`, and keeps what that throws.
template <class Source>
zip_int64_t answer_libzip(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
  auto* source = static_cast<Source*>(self);
  const zip_error_t error{ZIP_ER_READ, 0, nullptr};
  try {
    return command == ZIP_SOURCE_ERROR ? zip_error_to_data(&error, data, length)
                                       : source->answer(data, length, command);
  } catch (...) {
    source->failure = std::current_exception();
    return -1;
  }
}

int64_t describe_size(void* data, int64_t size) {
  auto* status = static_cast<zip_stat_t*>(data);
  zip_stat_init(status);
  status->valid = ZIP_STAT_SIZE;
  status->size = size;
  return sizeof(zip_stat_t);
}

template <class Source>
Archive open_archive(Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
  zip_source_t* bytes = zip_source_function_create(answer_libzip<Source>, &source, &error);
  Archive archive(bytes != nullptr ? zip_open_from_source(bytes, flags, &error) : nullptr);
  if (archive) return archive;
  zip_source_free(bytes);
  if (source.failure) std::rethrow_exception(source.failure);
  throw IoError(zip_error_strerror(&error));
}

void check(bool succeeded, const Archive& archive) {
  if (!succeeded) throw IoError(zip_strerror(archive.get()));
}

/// An archive to read.
struct FileSource {
  InputFile file;
  std::exception_ptr failure{};

  int64_t answer(void* data, uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_READ: {
        const auto bytes = static_cast<int64_t>(std::min<uint64_t>(length, file.remaining()));
        file.read(data, bytes, "the archive");
        return bytes;
      }
      case ZIP_SOURCE_SEEK: {
        const int64_t target =
            zip_source_seek_compute_offset(file.position(), file.stored_size(), data, length, nullptr);
        if (target >= 0) file.seek(target);
        return std::min<int64_t>(target, 0);
      }
      case ZIP_SOURCE_TELL:
        return file.position();
      case ZIP_SOURCE_STAT:
        return describe_size(data, file.stored_size());
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      default:
        return 0;
    }
  }
};

/// A new archive.
struct FileSink {
  std::FILE* file;
  std::exception_ptr failure{};

  int64_t answer(void* data, uint64_t length, zip_source_cmd_t command) const {
    switch (command) {
      case ZIP_SOURCE_WRITE:
        check_call(std::fwrite(data, 1, length, file) == length);
        return static_cast<int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto* target = static_cast<const zip_source_args_seek_t*>(data);
        check_call(fseeko(file, target->offset, target->whence) == 0);
        return 0;
      }
      case ZIP_SOURCE_TELL_WRITE:
        return ftello(file);
      case ZIP_SOURCE_STAT:
        return describe_size(data, 0);
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      default:
        return 0;
    }
  }
};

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
      case ZIP_SOURCE_STAT:
        return describe_size(data, entry.size);
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      default:
        return 0;
    }
  }
};

void add_entry(const Archive& archive, EntrySource& source, bool compresses) {
  constexpr uint16_t first_day_of_1980 = 0x21;
  constexpr uint32_t level = 6;  // zlib's default; libzip's is 9, and several times slower
  zip_source_t* bytes = zip_source_function(archive.get(), answer_libzip<EntrySource>, &source);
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

class ZipReader::Opened {
 public:
  explicit Opened(const InputFile& file) : source{file}, archive(open_archive(source, ZIP_RDONLY)) {}

  FileSource source;
  Archive archive;
};

ZipReader::ZipReader(const std::string& path) : file_(path) {
  file_.wait_until_writes_show();
  const Archive& archive = idle_.emplace_back(file_).archive;
  for (int64_t entry = 0; entry < zip_get_num_entries(archive.get(), 0); ++entry) {
    const char* name = zip_get_name(archive.get(), entry, ZIP_FL_ENC_GUESS);
    check(name != nullptr, archive);
    names_.emplace_back(name);
  }
}

ZipReader::~ZipReader() = default;

void ZipReader::read(size_t entry, const std::function<void(ByteSource&)>& consume) const {
  std::list<Opened> own;
  if (const ForkSafeLock<ZipReader> lock; !idle_.empty()) own.splice(own.end(), idle_, idle_.begin());
  Opened& opened = own.empty() ? own.emplace_back(file_) : own.front();
  try {
    EntryInput input(opened.archive, entry, file_.stored_size());
    consume(input);
    input.finish();
  } catch (const IoError&) {
    if (opened.source.failure) std::rethrow_exception(opened.source.failure);
    throw;
  }
  const ForkSafeLock<ZipReader> lock;
  idle_.splice(idle_.end(), own);
}

void write_zip(std::FILE* file, std::span<const ZipEntry> entries, bool compresses) {
  FileSink sink{file};
  std::exception_ptr& failure = sink.failure;
  std::vector<EntrySource> sources;
  sources.reserve(entries.size());
  Archive archive = open_archive(sink, ZIP_TRUNCATE);
  check(zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1) == 0, archive);
  for (const ZipEntry& entry : entries) add_entry(archive, sources.emplace_back(entry, failure), compresses);
  const bool is_closed = zip_close(archive.get()) == 0;
  if (is_closed) std::ignore = archive.release();  // libzip has freed it
  if (failure) std::rethrow_exception(failure);
  check(is_closed, archive);
}

}  // namespace wick::detail
