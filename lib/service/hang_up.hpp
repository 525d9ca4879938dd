#pragma once

#include <memory>

#include "base/descriptor.hpp"

/// A client can send descriptors along with a message. Whoever reads that message, or closes the
/// socket with it unread, may be the last to close them, and that can take as long as the client
/// likes: a TCP socket lingers, for one.
namespace pollux::service {

/// From Linux 6.16, the kernel then refuses to send any to the sockets that `listener` accepts.
void refuse_descriptors(int listener) noexcept;

enum class Next : unsigned char { nothing_yet, plain, descriptors };
/// What a read would meet. The end of the connection is `plain`.
[[nodiscard]] Next peek(const Descriptor& socket) noexcept;

/// Ends a connection at once, whatever is unread. Keeps `lease` until the socket is closed.
void hang_up(Descriptor socket, std::shared_ptr<void> lease) noexcept;

}  // namespace pollux::service
