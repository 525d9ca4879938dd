#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <system_error>

#include "base/pinned.hpp"

namespace pollux::test {

namespace fs = std::filesystem;

/// A folder of the test's own, removed with all that it holds.
class Scratch : Pinned {
 public:
  Scratch() {
    std::string name = fs::temp_directory_path() / "pollux-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category()};
    root_ = name;
  }
  ~Scratch() {
    std::error_code ignored;
    for (const auto& entry : fs::recursive_directory_iterator{root_, ignored}) {
      if (entry.is_symlink()) continue;
      fs::permissions(entry, fs::perms::owner_all, fs::perm_options::add, ignored);
    }
    fs::remove_all(root_, ignored);
  }

  [[nodiscard]] fs::path operator/(const fs::path& name) const { return root_ / name; }

  /// These make the folders on the way too.
  fs::path folder(const fs::path& name) const {  // NOLINT(modernize-use-nodiscard)
    fs::create_directories(root_ / name);
    return root_ / name;
  }
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  fs::path file(const fs::path& name, const std::string& content) const {
    folder(name.parent_path());
    std::ofstream{root_ / name} << content;
    return root_ / name;
  }

 private:
  fs::path root_;
};

[[nodiscard]] inline std::string noise(std::size_t size) {
  std::string bytes(size, '\0');
  std::minstd_rand random{static_cast<std::minstd_rand::result_type>(size)};
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8U);
  return bytes;
}

[[nodiscard]] inline std::string content_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return text.str();
}

using Names = std::set<std::string>;

[[nodiscard]] inline Names names_in(const fs::path& folder) {
  Names names;
  for (const auto& entry : fs::directory_iterator{folder}) names.insert(entry.path().filename());
  return names;
}

/// For `root` and each entry below it: the type, mode, time, and target or a hash of the content.
[[nodiscard]] inline std::map<fs::path, std::string> snapshot(const fs::path& root) {
  const auto describe = [](const fs::path& path) -> std::string {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) return "missing";
    std::ostringstream text;
    text << std::oct << status.st_mode << std::dec << ' ' << status.st_mtim.tv_sec << '.'
         << status.st_mtim.tv_nsec << ' ';
    if (S_ISLNK(status.st_mode)) text << fs::read_symlink(path);
    if (S_ISREG(status.st_mode)) text << std::hash<std::string>{}(content_of(path));
    return text.str();
  };
  std::map<fs::path, std::string> entries{{".", describe(root)}};
  if (!fs::is_directory(root)) return entries;
  for (const auto& entry : fs::recursive_directory_iterator{root}) {
    entries[entry.path().lexically_relative(root)] = describe(entry);
  }
  return entries;
}

}  // namespace pollux::test
