#include "cast/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include <pollux/error.hpp>

#include "console.hpp"

namespace pollux::cast {

void check_call(long result, std::string_view verb, std::string_view path) {
  if (result >= 0) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error{fmt::format("cannot {} {}: {}", verb, tool::quote(path), cause)};
}

File::File(int folder, const std::string& name, int flags, std::string path)
    : path_{std::move(path)},
      descriptor_{::openat(folder, name.c_str(), flags | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR)} {
  check_call(descriptor_, (flags & O_CREAT) != 0 ? "create" : "open", path_);
}

File::File(File&& other) noexcept
    : path_{std::move(other.path_)}, descriptor_{std::exchange(other.descriptor_, -1)} {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::string& path, int flags) { return {AT_FDCWD, path, flags, path}; }

File File::open_entry(const std::string& name, int flags, std::string shown_as) const {
  return {descriptor_, name, flags | O_NOFOLLOW, std::move(shown_as)};
}

std::string File::path_of(std::string_view entry) const {
  return fmt::format("{}{}{}", path_, path_.ends_with('/') ? "" : "/", entry);
}

struct stat File::status() const {
  struct stat status{};
  check_call(::fstat(descriptor_, &status), "examine", path_);
  return status;
}

std::size_t File::read(std::span<std::byte> into) const {
  const ssize_t count = ::read(descriptor_, into.data(), into.size());
  check_call(count, "read", path_);
  return static_cast<std::size_t>(count);
}

void File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check_call(count, "write", path_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::sync() const { check_call(::fsync(descriptor_), "sync", path_); }

}  // namespace pollux::cast
