#include "pmd-glue/netdev.hpp"

#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "pmd-glue/host/obstacles.hpp"

namespace pollux::pmd {

Netdev::Netdev(const Devargs& devargs)
    : devargs_{devargs},
      name_{devargs.find("iface").value_or("")},
      socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)} {
  if (name_.size() >= IFNAMSIZ || if_nametoindex(name_.c_str()) == 0) {
    devargs.fail("there is no interface '" + name_ + "': name one that 'ip link' lists");
  }
}

void Netdev::check_carries(std::size_t max_frame) const {
  ifreq flags{};
  ifreq mtu{};
  if (!ask(SIOCGIFFLAGS, flags) || !ask(SIOCGIFMTU, mtu)) return;
  const host::Interface seen{.name = name_,
                             .mtu = static_cast<std::size_t>(mtu.ifr_mtu),
                             .up = (flags.ifr_flags & IFF_UP) != 0};
  if (const auto down = host::lack_of_link(seen)) devargs_.fail(in_one_line(*down));
  if (const auto why = why_mtu_is_too_large(seen, max_frame - ETH_HLEN)) devargs_.fail(*why);
}

std::size_t Netdev::receive_queues() const noexcept {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ifreq request{};
  request.ifr_data = reinterpret_cast<char*>(&channels);
  if (!ask(SIOCETHTOOL, request)) return 1;
  return std::max<std::size_t>(1, channels.rx_count + channels.combined_count);
}

bool Netdev::ask(unsigned long question, ifreq& request) const noexcept {
  std::ranges::copy(name_, std::begin(request.ifr_name));
  return ioctl(socket_.get(), question, &request) == 0;
}

}  // namespace pollux::pmd
