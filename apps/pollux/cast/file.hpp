#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <pollux/buffer.hpp>

namespace pollux::cast {

/// Throws `Error` with `errno`'s text if `result` is negative: `cannot write "a/b": ...`.
void check_call(long result, std::string_view verb, std::string_view path);

/// An open file or folder, and its path for messages. Calls throw `Error`.
class File {
 public:
  /// Follows links, as `path` is the user's own.
  [[nodiscard]] static File open(const std::string& path, int flags);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Opens an entry of this folder, and never follows a link. Messages call it `shown_as`.
  [[nodiscard]] File open_entry(const std::string& name, int flags, std::string shown_as) const;

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::string path_of(std::string_view entry) const;
  [[nodiscard]] struct stat status() const;

  /// Returns how many bytes it read, which is 0 only at the end.
  [[nodiscard]] std::size_t read(std::span<std::byte> into) const;
  void write(Bytes bytes) const;
  void sync() const;

 private:
  File(int folder, const std::string& name, int flags, std::string path);

  std::string path_;
  int descriptor_;
};

}  // namespace pollux::cast
