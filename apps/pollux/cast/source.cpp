#include "cast/source.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

#include <pollux/error.hpp>

#include "cast/file.hpp"
#include "console.hpp"

namespace pollux::cast {
namespace {

/// Without O_NONBLOCK, a file that has just become a pipe would hang the sender.
constexpr int kReadFlags = O_RDONLY | O_NONBLOCK;

bool is_file_or_folder(const struct stat& status) noexcept {
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

[[noreturn]] void refuse_changed(const File& file) {
  throw Error{tool::quote(file.path()) + " changed while it was read: cast it when it is at rest"};
}

Record closing(Record::Kind kind, const struct stat& status) noexcept {
  return {.kind = kind,
          .mode = static_cast<std::uint16_t>(status.st_mode & ACCESSPERMS),
          .modified = status.st_mtim};
}

/// The entries of a folder, one at a time, so that its size costs no memory.
class Listing {
 public:
  explicit Listing(const File& folder) : folder_{&folder} {
    const int own = ::fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0);
    check_call(own, "list", folder.path());
    stream_.reset(::fdopendir(own));
    if (!stream_) ::close(own);
    check_call(stream_ ? 0 : -1, "list", folder.path());
  }

  /// Empty at the end.
  std::string next() {
    errno = 0;
    while (const dirent* const entry = ::readdir(stream_.get())) {
      const std::string_view name{entry->d_name};
      if (name != "." && name != "..") return std::string{name};
    }
    check_call(-errno, "list", folder_->path());
    return {};
  }

 private:
  struct Close {
    void operator()(DIR* stream) const noexcept { ::closedir(stream); }
  };

  const File* folder_;
  std::unique_ptr<DIR, Close> stream_;
};

/// Goes through a tree depth first, and follows no link below its root.
struct Walk {
  std::function<void(const Record&)> on_record;
  std::function<void(const File&, const struct stat&)> on_content;
  std::function<void(const std::string& path)> on_special;

  void from(const std::string& path, const std::string& name) const {
    struct stat status{};
    check_call(::stat(path.c_str(), &status), "open", path);
    if (!is_file_or_folder(status)) {
      throw Error{tool::quote(path) + " is neither a file nor a folder: save it to a file first"};
    }
    visit(File::open(path, kReadFlags), name, 0);
    on_record({.kind = Record::Kind::end});
  }

  void visit(const File& file, const std::string& name, std::size_t depth) const {
    const struct stat status = file.status();
    if (!is_file_or_folder(status)) refuse_changed(file);
    if (S_ISREG(status.st_mode)) {
      on_record({.kind = Record::Kind::open_file, .name = name});
      on_content(file, status);
      return on_record(closing(Record::Kind::close_file, status));
    }
    if (depth == kMaxDepth) {
      throw Error{"folders are nested more than " + std::to_string(kMaxDepth) + " deep at " +
                  tool::quote(file.path()) + ": cast an archive of them"};
    }
    on_record({.kind = Record::Kind::open_folder, .name = name});
    Listing listing{file};
    for (std::string entry; !(entry = listing.next()).empty();) visit_entry(file, entry, depth + 1);
    on_record(closing(Record::Kind::close_folder, status));
  }

  void visit_entry(const File& folder, const std::string& name, std::size_t depth) const {
    const std::string path = folder.path_of(name);
    struct stat status{};
    check_call(::fstatat(folder.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW),
               "examine", path);
    if (is_file_or_folder(status))
      return visit(folder.open_entry(name, kReadFlags, path), name, depth);
    if (!S_ISLNK(status.st_mode)) return on_special(path);

    std::string target(PATH_MAX, '\0');
    const ssize_t size =
        ::readlinkat(folder.descriptor(), name.c_str(), target.data(), target.size());
    check_call(size, "read", path);
    on_record({.kind = Record::Kind::link,
               .name = name,
               .data = as_bytes(target).first(static_cast<std::size_t>(size)),
               .modified = status.st_mtim});
  }
};

auto version_of(const struct stat& status) noexcept {
  return std::tuple{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                    status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void pack_content(Packer& packer, const File& file, const struct stat& before) {
  const Packer::Fill read = [&](std::span<std::byte> room) { return file.read(room); };
  const auto size = static_cast<std::uint64_t>(before.st_size);
  std::uint64_t total = 0;
  // Looking after every read ends a long cast as soon as it is in vain.
  for (std::size_t count = 1; count != 0;) {
    total += count = packer.add_content(read);
    if (total > size || version_of(file.status()) != version_of(before)) refuse_changed(file);
  }
  if (total != size) refuse_changed(file);
}

/// "." and ".." stand for the names that those folders really have.
std::string last_name(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  std::string name = std::filesystem::path{path}.filename();
  if (name == "." || name == "..") {
    std::array<char, PATH_MAX> real{};
    check_call(::realpath(path.c_str(), real.data()) == nullptr ? -1 : 0, "open", path);
    name = std::filesystem::path{real.data()}.filename();
  }
  if (name.empty()) {
    throw UsageError{tool::quote(path) + " has no name to give a copy: name a file or a folder"};
  }
  return name;
}

}  // namespace

Source::Source(std::string path, const std::function<void()>& on_step)
    : path_{std::move(path)}, name_{last_name(path_)} {
  Walk{.on_record = [&](const Record&) { on_step(); },
       .on_content =
           [&](const File&, const struct stat& status) {
             ++totals_.files;
             totals_.bytes += static_cast<std::uint64_t>(status.st_size);
           },
       .on_special = [](const std::string&) {}}
      .from(path_, name_);
}

void Source::pack(Packer& packer) const {
  Walk{.on_record = [&](const Record& record) { packer.add(record); },
       .on_content = std::bind_front(pack_content, std::ref(packer)),
       .on_special =
           [](const std::string& path) {
             tool::say("leaving out " + tool::quote(path) + ", which is a device, pipe or socket");
           }}
      .from(path_, name_);
}

}  // namespace pollux::cast
