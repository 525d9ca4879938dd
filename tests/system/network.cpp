#include "network.hpp"

#include <unistd.h>

#include <random>

namespace pollux::test {

Command Network::command(const std::string& program, End end, std::string_view eal) const {
  return on_port(program, end) + "--no-pci" + eal + "-- --address" +
         (end == End::server ? "192.0.2.1/24" : "192.0.2.2/24");
}

Memif::Memif()
    : socket_{"pollux-test-" + std::to_string(::getpid()) + "-" +
              std::to_string(std::random_device{}())} {}

Command Memif::on_port(const std::string& program, End end) const {
  const std::string role = end == End::server ? "server" : "client";
  return {program, "--vdev=net_memif0,role=" + role + ",socket=" + socket_};
}

LossyVeth::LossyVeth(unsigned percent_dropped) {
  bridge_.must_run("ip link add name switch up type bridge");
  bridge_.must_run("nft add table netdev faults");
  bridge_.must_run("nft add counter netdev faults dropped");
  for (const Namespace& end : ends_) {
    const std::string port = "to" + end.id();
    bridge_.must_run("ip link add name " + port + " up master switch type veth peer name wire" +
                     " netns " + end.id());
    end.must_run("ip link set dev wire up");
    // A packet socket sees frames before the ingress hook does, so only the bridge can drop them.
    bridge_.must_run("nft add chain netdev faults " + port + " { type filter hook ingress device " +
                     port + " priority 0 ; }");
    bridge_.must_run("nft add rule netdev faults " + port +
                     " ether type ip numgen random mod 100 < " + std::to_string(percent_dropped) +
                     " counter name dropped drop");
  }
}

std::uint64_t LossyVeth::frames_dropped() const {
  constexpr std::string_view kField = "packets ";
  const std::string listing = bridge_.must_run("nft list counter netdev faults dropped");
  return std::stoull(listing.substr(listing.find(kField) + kField.size()));
}

Command LossyVeth::on_port(const std::string& program, End end) const {
  return ends_.at(static_cast<std::size_t>(end))
      .enter({program, "--vdev=net_af_packet0,iface=wire"});
}

}  // namespace pollux::test
