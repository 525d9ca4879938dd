#include "bridge.hpp"

#include <fmt/format.h>

namespace pollux::test {
namespace {

constexpr auto kIp = "ip -batch -";
constexpr auto kNft = "nft -f -";

}  // namespace

Bridge::Bridge(std::size_t hosts) : hosts_(hosts) {
  std::string links = "link add name switch up type bridge\n";
  std::string rules = "add table netdev wires\nadd counter netdev wires dropped\n";
  for (std::size_t host = 1; host <= hosts; ++host) {
    links += fmt::format("link add name to{} up master switch type veth peer name wire netns {}\n",
                         host, hosts_[host - 1].id());
    rules += fmt::format(
        "add counter netdev wires from{0}\n"
        "add chain netdev wires from{0} {{ type filter hook ingress device to{0} priority 0 ; }}\n"
        "add rule netdev wires from{0} counter name from{0}\n",
        host);
  }
  switch_.must_run(kIp, links);
  switch_.must_run(kNft, rules);
  for (const Namespace& host : hosts_) host.must_run("ip link set dev wire up");
}

Command Bridge::command(const Command& program, std::size_t host) const {
  return hosts_.at(host - 1).enter(program) +
         fmt::format("--no-pci --vdev=net_af_packet0,iface=wire -- --address 192.0.2.{}/24", host);
}

void Bridge::drop(unsigned percent) const {
  std::string rules;
  for (std::size_t host = 1; host <= hosts_.size(); ++host) {
    rules += fmt::format(
        "add rule netdev wires from{} ether type ip numgen random mod 100 < {} "
        "counter name dropped drop\n",
        host, percent);
  }
  switch_.must_run(kNft, rules);
}

void Bridge::cut_off_after(std::size_t host, std::size_t bytes) const {
  switch_.must_run(
      kNft, fmt::format("add rule netdev wires from{} quota over {} bytes drop\n", host, bytes));
}

std::uint64_t Bridge::frames_dropped() const { return read_counter("dropped", "packets "); }

std::uint64_t Bridge::bytes_sent_by(std::size_t host) const {
  return read_counter(fmt::format("from{}", host), "bytes ");
}

std::uint64_t Bridge::read_counter(const std::string& name, const std::string& field) const {
  const std::string text = switch_.must_run(kNft, "list counter netdev wires " + name + "\n");
  return std::stoull(text.substr(text.find(field) + field.size()));
}

}  // namespace pollux::test
