#include "replacing_file.h"
#include "core/format_text.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <csignal>
#include <vector>

namespace wick::detail {
namespace {

namespace fs = std::filesystem;

/// The last link may lead to nothing yet.
fs::path end_of_links(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path end = fs::absolute(path, error);
  for (int links = 0; !error && links < most_links; ++links) {
    std::error_code ignored;
    if (!fs::is_symlink(end, ignored)) return end;
    end = end.parent_path() / fs::read_symlink(end, error);
  }
  throw IoError(error ? error.message() : std::generic_category().message(ELOOP));
}

bool is_name_of(const char* name, const FileStatus& file) {
  FileStatus named{};
  return lstat(name, &named) == 0 && named.st_dev == file.st_dev && named.st_ino == file.st_ino;
}

/// A draft's writer holds its lock for as long as it lives.
bool lock_draft(int file, const char* name) {
  FileStatus status{};
  return (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(file, &status) == 0 &&
         is_name_of(name, status);
}

bool sync_folder(const char* folder, int file_in_it) {
  const Descriptor opened(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened.is_open() ? fsync(opened.get()) == 0 || errno == EINVAL : syncfs(file_in_it) == 0;
}

/// Returns `work()`, which a signal that ends this process cannot cut short: it runs in a helper process that shares
/// the memory, blocks all signals, and sends none when it ends. A sandbox may forbid that, and then this thread runs
/// it.
template <class Work>
int run_to_its_end(Work work) {
  const auto run = [](void* erased) { return (*static_cast<Work*>(erased))(); };
  std::vector<std::max_align_t> stack(8192);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t helper = clone(run, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &work);
  int status = 0;
  const bool has_exited = helper > 0 && waitpid(helper, &status, __WCLONE) == helper && WIFEXITED(status);
  const int result = helper < 0 ? work() : (has_exited ? WEXITSTATUS(status) : EINTR);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace

/// `create()` makes a file with the name `draft_name_`. The last letter is changed until one is free or was left
/// behind.
template <class Create>
bool ReplacingFile::claim_name(const Create& create) {
  const size_t last = draft_name_.size() - 1;
  for (int attempt = 0; attempt < 26 * 26; ++attempt) {
    draft_name_[last - 1] = static_cast<char>('a' + attempt / 26);
    draft_name_[last] = static_cast<char>('a' + attempt % 26);
    const Descriptor other(open(draft_name_.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (other.is_open() && lock_draft(other.get(), draft_name_.c_str())) unlink(draft_name_.c_str());
    has_name_ = create();
    if (has_name_ || errno != EEXIST) break;
  }
  return has_name_;
}

ReplacingFile::ReplacingFile(const std::string& path, bool may_have_no_name)
    : path_(path),
      old_(regular_status(path)),
      destination_(end_of_links(path)),
      draft_folder_(destination_.parent_path()) {
  if (old_) {
    check_call(faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0);
    overwrites_ = old_->st_nlink != 1 || !is_name_of(destination_.c_str(), *old_);
  }
  Descriptor draft = create_draft(may_have_no_name);
  if (!draft.is_open() && old_ && (errno == EACCES || errno == EROFS || errno == EPERM)) {
    // The file may be written, but not its folder.
    std::error_code ignored;  // creating the draft gives the reason
    draft_folder_ = fs::temp_directory_path(ignored);
    overwrites_ = true;
    draft = create_draft(may_have_no_name);
  }
  check_call(draft.is_open());
  draft_by_number_ = format_text("/proc/self/fd/{}", draft.get());
  stream_.reset(fdopen(draft.get(), "wb"));
  check_call(stream_ != nullptr);
  draft.release();
}

Descriptor ReplacingFile::create_draft(bool may_have_no_name) {
  const mode_t mode = old_ ? 0600 : 0666;
  draft_name_ = format_text("{}/.wick-{:016x}-aa", draft_folder_, std::hash<std::string>{}(destination_.filename()));
  Descriptor draft;
  if (may_have_no_name && access("/proc/self/fd", X_OK) == 0) {
    draft = Descriptor(open(draft_folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (draft.is_open()) flock(draft.get(), LOCK_EX);
    if (draft.is_open()) return draft;
  }
  claim_name([&] {
    draft = Descriptor(open(draft_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
    if (!draft.is_open() || lock_draft(draft.get(), draft_name_.c_str())) return draft.is_open();
    draft = Descriptor();  // another save has taken it for one that was left behind
    errno = EEXIST;
    return false;
  });
  return draft;
}

ReplacingFile::~ReplacingFile() {
  if (has_name_ && !is_half_written_) unlink(draft_name_.c_str());
}

void ReplacingFile::write(std::string_view bytes) {
  check_call(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream()) == 1);
}

/// False if the draft cannot be given all that the old file has.
bool ReplacingFile::take_attributes() const {
  const int draft = fileno(stream());
  FileStatus own{};
  if (!old_ || fstat(draft, &own) != 0) return !old_;
  if ((own.st_uid != old_->st_uid || own.st_gid != old_->st_gid) && fchown(draft, old_->st_uid, old_->st_gid) != 0)
    return false;
  fremovexattr(draft, "system.posix_acl_access");  // the folder's default
  constexpr size_t most_bytes = 1 << 16;           // of the names, and of a value
  std::vector<char> names(most_bytes);
  std::vector<char> value(most_bytes);
  const ssize_t length = listxattr(destination_.c_str(), names.data(), most_bytes);
  for (const char* name = names.data(); name < names.data() + std::max<ssize_t>(length, 0);
       name += std::string_view(name).size() + 1) {
    const ssize_t size = getxattr(destination_.c_str(), name, value.data(), most_bytes);
    if (size < 0 || fsetxattr(draft, name, value.data(), size, 0) != 0) return false;
  }
  return fchmod(draft, old_->st_mode & ALLPERMS) == 0;
}

void ReplacingFile::commit() {
  check_call(std::fflush(stream()) == 0);
  overwrites_ = overwrites_ || !take_attributes();
  check_call(fsync(fileno(stream())) == 0);
  errno = run_to_its_end([&] {
    const int error = publish() ? 0 : errno;
    if (has_name_ && !is_half_written_) has_name_ = unlink(draft_name_.c_str()) != 0;
    return error;
  });
  if (errno != 0 && is_half_written_) {
    throw IoError(
        format_text("{}; its new contents are whole in '{}'", std::generic_category().message(errno), draft_name_));
  }
  check_call(errno == 0);
  check_call(sync_folder(draft_folder_.c_str(), fileno(stream())));
}

bool ReplacingFile::publish() {
  const auto link = [&] {
    return linkat(AT_FDCWD, draft_by_number_.c_str(), AT_FDCWD, draft_name_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (!has_name_ && !claim_name(link)) return false;
  if (overwrites_) return overwrite();
  has_name_ = rename(draft_name_.c_str(), destination_.c_str()) != 0;
  return !has_name_ || (errno == EBUSY && overwrite());  // a file that is mounted by itself cannot be renamed over
}

/// The room is reserved and the draft is on the disk under its name, before the first byte is changed.
bool ReplacingFile::overwrite() {
  const int draft = fileno(stream());
  const Descriptor target(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  FileStatus status{};
  if (!target.is_open() || fstat(draft, &status) != 0 || !sync_folder(draft_folder_.c_str(), draft)) return false;
  // Saves take turns. The wait has an end, as the application may itself hold the lock around this call.
  constexpr int most_milliseconds = 10000;
  for (int waited = 0;
       waited < most_milliseconds && flock(target.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++waited)
    usleep(1000);
  if (fallocate(target.get(), FALLOC_FL_KEEP_SIZE, 0, status.st_size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
    return false;
  is_half_written_ = true;
  for (off_t done = 0; done < status.st_size;) {
    if (sendfile(target.get(), draft, &done, status.st_size - done) <= 0) return false;
  }
  is_half_written_ = ftruncate(target.get(), status.st_size) != 0 || fsync(target.get()) != 0;
  return !is_half_written_;
}

}  // namespace wick::detail
