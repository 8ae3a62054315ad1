// Saving a file whole or not at all. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include <string_view>

#include "posix.h"

namespace wick::detail {

/// Writes a draft, which takes the destination's place only on `commit`. The draft has no name until then, so none is
/// left if the process ends. Where the file system wants one, the next save to the same destination removes it.
class ReplacingFile {
 public:
  explicit ReplacingFile(const std::string& path, bool may_have_no_name = true);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  void write(std::string_view bytes);

  /// For a library that seeks.
  std::FILE* stream() const { return stream_.get(); }

  /// For other processes that write parts of it. The draft must have been made with a name.
  const std::string& draft_name() const { return draft_name_; }

  /// On return the file is on the disk, with the owner, mode, attributes and links that it had.
  void commit();

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  Descriptor create_draft(bool may_have_no_name);
  bool take_attributes() const;

  // These allocate nothing and set errno, as they run in a helper process.
  template <class Create>
  bool claim_name(const Create& create);
  bool publish();
  bool overwrite();

  std::string path_;
  std::optional<FileStatus> old_;
  std::filesystem::path destination_;  ///< at the end of any symbolic links
  std::string draft_folder_;
  std::string draft_name_;
  std::string draft_by_number_;
  std::unique_ptr<std::FILE, Closer> stream_;

  bool has_name_ = false;
  bool overwrites_ = false;  ///< whether the old file must stay, and be given the draft's bytes
  bool is_half_written_ = false;
};

}  // namespace wick::detail
