#include "base/memory_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <string>
#include <system_error>

#include <pollux/error.hpp>
#include <utility>

namespace pollux {
namespace {

Descriptor create_file(std::size_t size, unsigned flags) noexcept {
  Descriptor file{memfd_create("pollux", MFD_CLOEXEC | MFD_ALLOW_SEALING | flags)};
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return {};
  }
  return file;
}

bool fill_file(const Descriptor& file) noexcept {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && fallocate(file.get(), 0, 0, status.st_size) == 0;
}

}  // namespace

Descriptor make_memory_file(std::size_t size) {
  Descriptor file = create_file(size, 0);
  if (!file) {
    throw Error{"cannot make shared memory (" + std::generic_category().message(errno) +
                "): raise polluxd's limit on open files"};
  }
  return file;
}

Descriptor make_hugepage_file(std::size_t size) noexcept {
  Descriptor file = create_file(size, MFD_HUGETLB | MFD_HUGE_2MB);
  return file && fill_file(file) ? std::move(file) : Descriptor{};
}

bool seal_memory_file(const Descriptor& file) noexcept {
  struct statfs system{};
  return fcntl(file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL) == 0 &&
         fstatfs(file.get(), &system) == 0 &&
         (std::cmp_not_equal(system.f_type, HUGETLBFS_MAGIC) || fill_file(file));
}

}  // namespace pollux
