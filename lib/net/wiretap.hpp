#pragma once

#include <span>

#include "pmd-glue/link.hpp"

namespace pollux::net {

/// Takes the place of an interface's link, to which it passes frames on. So while there is none,
/// the way to the link has not even a branch for it.
class Wiretap : public pmd::Link {
 public:
  virtual void see_loopback(std::span<const pmd::Packet> frames) noexcept = 0;
};

}  // namespace pollux::net
