#pragma once

#include "net/headers.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::net {

/// Turns a sound ICMP echo request for the host that sends `blank` into its reply. False, with the
/// frame unchanged, if it is anything else.
[[nodiscard]] bool answer_ping(pmd::Packet& frame, const DatagramHeaders& blank) noexcept;

}  // namespace pollux::net
