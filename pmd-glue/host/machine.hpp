#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pollux/address.hpp>

namespace pollux::pmd::host {

using Path = std::filesystem::path;

/// One of the kernel's network interfaces.
struct Interface {
  std::string name;
  /// As /sys writes it. Empty unless the interface carries Ethernet.
  std::string mac;
  std::size_t mtu = 1500;
  bool up = true;
  std::vector<Ipv4> addresses;
  /// Leaves out link-local addresses, which every interface has.
  bool has_ipv6_address = false;
};

/// What this process can see of its host. It only reads, and takes what it cannot read as absent.
struct Machine {
  /// Throws `Error`.
  [[nodiscard]] static Machine here();

  /// These take paths below `root`: "proc/meminfo".
  [[nodiscard]] bool has(const Path& path) const;
  [[nodiscard]] bool may_read_and_write(const Path& path) const;
  [[nodiscard]] std::vector<std::string> lines(const Path& file) const;
  [[nodiscard]] std::string first_line(const Path& file) const;
  /// The word after `label`, on the first line that starts with it.
  [[nodiscard]] std::string field(const Path& file, std::string_view label) const;
  /// Sorted.
  [[nodiscard]] std::vector<std::string> names_in(const Path& folder) const;
  [[nodiscard]] Path target(const Path& link) const;

  /// The interface that has `address`, or null.
  [[nodiscard]] const Interface* owner_of(Ipv4 address) const;
  /// Takes a number such as `CAP_NET_RAW`. Where /proc does not say, the attempt will.
  [[nodiscard]] bool has_capability(unsigned number) const;
  /// None if there is no limit.
  [[nodiscard]] std::optional<std::uint64_t> lockable_bytes() const;
  [[nodiscard]] bool is_container() const;

  /// Of the default size, which is the one that Pollux asks for.
  struct Hugepages {
    std::uint64_t page_bytes = 0;
    std::uint64_t total = 0;
    std::uint64_t free = 0;
  };
  [[nodiscard]] Hugepages hugepages() const;

  Path root;
  /// Where the EAL finds its drivers, below `root`.
  Path driver_folder;
  /// From the kernel itself, as /sys shows the network namespace of whoever mounted it.
  std::vector<Interface> interfaces;
};

}  // namespace pollux::pmd::host
