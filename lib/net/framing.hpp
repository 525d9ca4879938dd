#pragma once

#include <pollux/settings.hpp>

#include "net/vlan.hpp"

namespace pollux::net {

/// How datagrams are put on the link.
struct Framing {
  Vlan vlan = Vlan::none;
  Encapsulation encapsulation = Encapsulation::udp;
};

}  // namespace pollux::net
