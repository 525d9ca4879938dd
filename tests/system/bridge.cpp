#include "bridge.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace pollux::test {
namespace {

constexpr std::size_t kBridgeSpace = 0;
constexpr auto kIp = "ip -batch -";
constexpr auto kNft = "nft -f -";

}  // namespace

Bridge::Bridge(std::size_t hosts) {
  for (std::size_t space = 0; space <= hosts; ++space) {
    holders_.emplace_back(Command{"unshare", "--net", "sh", "-c", "echo $$; exec cat"});
  }
  for (Process& holder : holders_) holder.await("\n");

  std::string links = "link add name switch up type bridge\n";
  std::string rules = "add table netdev wires\nadd counter netdev wires dropped\n";
  for (std::size_t host = 1; host <= hosts; ++host) {
    links += fmt::format("link add name to{} up master switch type veth peer name wire netns {}",
                         host, holders_[host].output());
    rules += fmt::format(
        "add counter netdev wires from{0}\n"
        "add chain netdev wires from{0} {{ type filter hook ingress device to{0} priority 0 ; }}\n"
        "add rule netdev wires from{0} counter name from{0}\n",
        host);
  }
  must_run(kBridgeSpace, kIp, links);
  must_run(kBridgeSpace, kNft, rules);
  for (std::size_t host = 1; host <= hosts; ++host) must_run(host, kIp, "link set dev wire up\n");
}

Command Bridge::command(const Command& program, std::size_t host) const {
  Command command = enter(host);
  command.insert(command.end(), program.begin(), program.end());
  return command +
         fmt::format("--no-pci --vdev=net_af_packet0,iface=wire -- --address 192.0.2.{}/24", host);
}

void Bridge::drop(unsigned percent) const {
  std::string rules;
  for (std::size_t host = 1; host < holders_.size(); ++host) {
    rules += fmt::format(
        "add rule netdev wires from{} ether type ip numgen random mod 100 < {} "
        "counter name dropped drop\n",
        host, percent);
  }
  must_run(kBridgeSpace, kNft, rules);
}

void Bridge::cut_off_after(std::size_t host, std::size_t bytes) const {
  must_run(kBridgeSpace, kNft,
           fmt::format("add rule netdev wires from{} quota over {} bytes drop\n", host, bytes));
}

std::uint64_t Bridge::frames_dropped() const { return read_counter("dropped", "packets "); }

std::uint64_t Bridge::bytes_sent_by(std::size_t host) const {
  return read_counter(fmt::format("from{}", host), "bytes ");
}

std::uint64_t Bridge::read_counter(const std::string& name, const std::string& field) const {
  const std::string text = must_run(kBridgeSpace, kNft, "list counter netdev wires " + name + "\n");
  return std::stoull(text.substr(text.find(field) + field.size()));
}

Command Bridge::enter(std::size_t space) const {
  return Command{"nsenter", "--net", "--target"} + holders_.at(space).output();
}

std::string Bridge::must_run(std::size_t space, std::string_view program,
                             std::string_view script) const {
  Command command = enter(space);
  command.insert(command.end(), {"sh", "-c", fmt::format("printf %s \"$0\" | {}", program)});
  command.emplace_back(script);
  const Ending ending = run(command);
  if (ending.status != 0) throw std::runtime_error{fmt::format("{}{}", script, ending.errors)};
  return ending.output;
}

}  // namespace pollux::test
