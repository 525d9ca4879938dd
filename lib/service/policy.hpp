#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>

namespace pollux::service {

/// What all clients of one user may have together.
struct Quota {
  std::size_t clients = 512;
  /// Each `sender()` and each member of a group counts as one too.
  std::size_t endpoints = 4096;
  /// Bytes of buffers, of rings, and of receive budgets.
  std::size_t memory = std::size_t{32} << 30U;
  std::uint16_t first_port = 1024;
  std::uint16_t last_port = 65535;
};

struct Policy {
  [[nodiscard]] const Quota& quota_of(uid_t user) const {
    const auto own = users.find(user);
    return own != users.end() ? own->second : others;
  }

  std::map<uid_t, Quota> users;
  Quota others;
};

}  // namespace pollux::service
