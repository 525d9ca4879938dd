#include "cast/destination.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <random>
#include <utility>

#include <pollux/error.hpp>

#include "console.hpp"

namespace pollux::cast {
namespace {

/// Keeps the disk at work, so that the sync at a large file's end is short.
constexpr std::size_t kWriteBackBytes = std::size_t{8} << 20U;

std::string checked_name(std::string_view name) {
  if (!is_entry_name(name)) {
    throw Error{"refusing the name " + tool::quote(name) + ", which is no entry of a folder"};
  }
  return std::string{name};
}

/// 0 if there is no such entry.
mode_t mode_of_entry(const File& folder, const std::string& name) noexcept {
  struct stat status{};
  const int result = ::fstatat(folder.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return result == 0 ? status.st_mode : 0;
}

std::array<timespec, 2> times_of(const Record& record) noexcept {
  return {timespec{.tv_nsec = UTIME_OMIT}, record.modified};
}

/// No sender can make a set-user-ID file.
void seal(const File& file, const Record& record) {
  check_call(::fchmod(file.descriptor(), record.mode & ACCESSPERMS), "set the mode of",
             file.path());
  check_call(::futimens(file.descriptor(), times_of(record).data()), "set the time of",
             file.path());
  file.sync();
}

}  // namespace

/// A temporary name, whose entry either takes its real name or is removed.
class Temporary {
 public:
  Temporary(const File& folder, std::string_view real_name)
      : folder_{&folder}, real_name_{checked_name(real_name)} {
    if (S_ISDIR(mode_of_entry(folder, real_name_))) {
      throw Error{tool::quote(real_path()) +
                  " is a folder here but not at the sender: move it away"};
    }
    std::random_device random;
    name_ = fmt::format(".pollux-cast-{:08x}{:08x}", random(), random());
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    if (!name_.empty()) ::unlinkat(folder_->descriptor(), name_.c_str(), 0);
  }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::string real_path() const { return folder_->path_of(real_name_); }

  void rename() {
    const int folder = folder_->descriptor();
    check_call(::renameat(folder, name_.c_str(), folder, real_name_.c_str()), "replace",
               real_path());
    name_.clear();
  }

 private:
  const File* folder_;
  std::string real_name_;
  std::string name_;
};

/// The file being written. No folder is opened or closed while it lives.
class Destination::Draft {
 public:
  Draft(const File& folder, std::string_view name)
      : temporary_{folder, name},
        file_{folder.open_entry(temporary_.name(), O_WRONLY | O_CREAT | O_EXCL,
                                temporary_.real_path())} {}

  void write(Bytes bytes) {
    file_.write(bytes);
    if ((dirty_bytes_ += bytes.size()) < kWriteBackBytes) return;
    dirty_bytes_ = 0;
    check_call(::sync_file_range(file_.descriptor(), 0, 0,
                                 SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE),
               "write", file_.path());
  }

  void finish(const Record& record) {
    seal(file_, record);
    temporary_.rename();
  }

 private:
  Temporary temporary_;
  File file_;
  std::size_t dirty_bytes_ = 0;
};

bool is_entry_name(std::string_view name) noexcept {
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         !name.contains('/') && !name.contains('\0');
}

Destination::Destination(const std::string& folder) {
  folders_.push_back(File::open(folder, O_RDONLY | O_DIRECTORY));
  check_call(::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS), "write in", folder);
}

Destination::~Destination() = default;

bool Destination::expects(Record::Kind kind) const noexcept {
  if (complete_) return false;
  if (kind == Record::Kind::content || kind == Record::Kind::close_file) return draft_ != nullptr;
  if (draft_) return false;
  if (kind == Record::Kind::open_folder) return folders_.size() <= kMaxDepth;
  if (kind == Record::Kind::close_folder) return folders_.size() > 1;
  return kind != Record::Kind::end || folders_.size() == 1;
}

void Destination::apply(const Record& record) {
  if (!expects(record.kind)) throw Error{"the sender's records do not describe a tree"};
  switch (record.kind) {
    case Record::Kind::open_folder: return open_folder(checked_name(record.name));
    case Record::Kind::close_folder: return close_folder(record);
    case Record::Kind::link: return write_link(record);
    case Record::Kind::open_file:
      draft_ = std::make_unique<Draft>(folders_.back(), record.name);
      return;
    case Record::Kind::content:
      draft_->write(record.data);
      bytes_written_ += record.data.size();
      return;
    case Record::Kind::close_file: return std::exchange(draft_, nullptr)->finish(record);
    case Record::Kind::end:
      folders_.back().sync();
      complete_ = true;
      return;
  }
}

void Destination::open_folder(const std::string& name) {
  const File& parent = folders_.back();
  const std::string path = parent.path_of(name);
  const mode_t mode = mode_of_entry(parent, name);
  if (mode == 0) {
    const int result = ::mkdirat(parent.descriptor(), name.c_str(), S_IRWXU);
    // Another receiver may share the folder.
    if (errno != EEXIST) check_call(result, "create", path);
  } else if (!S_ISDIR(mode)) {
    throw Error{fmt::format("{} is a {} here but a folder at the sender: move it away",
                            tool::quote(path), S_ISLNK(mode) ? "link" : "file")};
  }
  File folder = parent.open_entry(name, O_RDONLY | O_DIRECTORY, path);
  // An earlier cast may have left it read-only.
  if (mode != 0 && (mode & S_IRWXU) != S_IRWXU) {
    check_call(::fchmod(folder.descriptor(), (mode & ALLPERMS) | S_IRWXU), "write in", path);
  }
  folders_.push_back(std::move(folder));
}

void Destination::close_folder(const Record& record) {
  seal(folders_.back(), record);
  folders_.pop_back();
}

void Destination::write_link(const Record& record) {
  const int folder = folders_.back().descriptor();
  Temporary link{folders_.back(), record.name};
  const std::string path = link.real_path();
  const std::string target{as_text(record.data)};
  check_call(::symlinkat(target.c_str(), folder, link.name().c_str()), "create", path);
  check_call(::utimensat(folder, link.name().c_str(), times_of(record).data(), AT_SYMLINK_NOFOLLOW),
             "set the time of", path);
  link.rename();
}

}  // namespace pollux::cast
