#pragma once

#include <cstddef>
#include <cstdint>

#include "pmd-glue/devargs.hpp"
#include "pmd-glue/memif_socket.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd::memif {

enum class Role : std::uint8_t { client, server };

/// Where and as whom a port meets its peer.
struct Rendezvous {
  Role role = Role::client;
  SocketName socket;
  std::uint32_t id = 0;
};

/// Checks `devargs` for frames of up to `max_frame` bytes. Throws `UsageError`.
[[nodiscard]] Quirks prepare(Devargs& devargs, std::size_t max_frame);
/// Throws `UsageError`.
[[nodiscard]] Rendezvous rendezvous(const Devargs& devargs);

/// The socket for the driver to use in place of the user's, which is the relay's.
[[nodiscard]] SocketName inner_socket(const Rendezvous& rendezvous);
void redirect(Devargs& devargs, const SocketName& socket);

}  // namespace pollux::pmd::memif
