#include "runtime/checked_settings.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <string>
#include <utility>

#include <pollux/error.hpp>

#include "engine/engine.hpp"

namespace pollux::runtime {
namespace {

/// About 10 GiB for each port.
constexpr std::size_t kMaxMbufs = std::size_t{1} << 22U;
constexpr std::size_t kMinMbufs = 1024;
constexpr unsigned kMaxVlan = 4094;

template <class Number>
void check_range(const char* flag, Number value, Number least, Number most, const char* kind) {
  if (value >= least && value <= most) return;  // Not so for NaN.
  std::ostringstream line;
  line << flag << " is " << value << ": give " << kind << " from " << least << " to " << most;
  throw UsageError{line.str()};
}

[[noreturn]] void refuse_address(std::string_view text, const char* cause) {
  throw UsageError{"--address '" + std::string{text} + "' " + cause +
                   ": give a host's address and prefix length, like 192.0.2.1/24"};
}

bool names_a_host(const Subnet& subnet) {
  const auto bits = std::to_underlying(subnet.host);
  const std::uint32_t first_byte = bits >> 24U;
  if (first_byte == 0 || first_byte >= 224) return false;
  // The two smallest kinds of network keep no address for themselves or for broadcasts.
  if (subnet.prefix_length >= 31) return true;
  const std::uint32_t host_mask = ~std::uint32_t{0} >> subnet.prefix_length;
  return (bits & host_mask) != 0 && (bits & host_mask) != host_mask;
}

void add_gateway(std::vector<Subnet>& subnets, const std::string& text) {
  const auto refuse = [&](const char* cause_and_fix) {
    throw UsageError{"--gateway '" + text + "' " + cause_and_fix};
  };
  Ipv4 gateway = Ipv4::any;
  try {
    gateway = parse_ipv4(text);
  } catch (const UsageError&) {
    refuse("is not an IPv4 address: give the router's, like 192.0.2.254");
  }
  bool used = false;
  for (Subnet& subnet : subnets) {
    if (!subnet.contains(gateway)) continue;
    if (subnet.host == gateway || !names_a_host({gateway, subnet.prefix_length}))
      refuse("is no other host's address: give the router's");
    if (subnet.gateway != Ipv4::any) refuse("is the second in its network: give one for each");
    subnet.gateway = gateway;
    used = true;
  }
  if (!used)
    refuse(
        "is in the network of no --address: give a router next to this host, or shorten the "
        "prefix");
}

}  // namespace

Subnet parse_subnet(std::string_view text) {
  const std::size_t slash = text.find('/');
  Subnet subnet{.prefix_length = 24};
  try {
    subnet.host = parse_ipv4(text.substr(0, slash));
  } catch (const UsageError&) {
    refuse_address(text, "is not an IPv4 address");
  }
  if (slash != std::string_view::npos) {
    const char* const end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + slash + 1, end, subnet.prefix_length);
    if (read.ec != std::errc{} || read.ptr != end || subnet.prefix_length < 1 ||
        subnet.prefix_length > 32) {
      refuse_address(text, "has no prefix length from 1 to 32");
    }
  }
  if (!names_a_host(subnet)) refuse_address(text, "is a network, broadcast or group address");
  return subnet;
}

void check_peer_timeout(double seconds) {
  check_range("--peer-timeout", seconds, kMinPeerTimeoutSeconds, kMaxPeerTimeoutSeconds, "seconds");
}

std::vector<Subnet> check_values(const Settings& settings) {
  check_range("--mtu", settings.mtu, engine::kMinMtu, engine::kMaxMtu, "a size");
  check_peer_timeout(std::chrono::duration<double>{settings.peer_timeout}.count());
  if (settings.mbufs != 0) check_range("--mbufs", settings.mbufs, kMinMbufs, kMaxMbufs, "a count");
  check_range("--vlan", settings.vlan, 0U, kMaxVlan, "an id");
  check_range("--drop", settings.drop, 0.0, 1.0, "a fraction");
  check_range("--duplicate", settings.duplicate, 0.0, 1.0, "a fraction");
  check_range("--reorder", settings.reorder, 0.0, 1.0, "a fraction");
  check_range("--corrupt", settings.corrupt, 0.0, 1.0, "a fraction");

  std::vector<Subnet> subnets;
  for (const std::string& text : settings.address) {
    const Subnet subnet = parse_subnet(text);
    if (std::ranges::contains(subnets, subnet.host, &Subnet::host)) {
      throw UsageError{"--address " + text + " is given twice: give each port its own"};
    }
    subnets.push_back(subnet);
  }
  // An address may be still to come, from a file.
  if (subnets.empty()) return subnets;
  for (const std::string& text : settings.gateway) add_gateway(subnets, text);
  if (!settings.interface.empty() && settings.interface.size() != subnets.size()) {
    throw UsageError{"--interface has " + std::to_string(settings.interface.size()) +
                     " values and --address has " + std::to_string(subnets.size()) +
                     ": give one address for each interface"};
  }
  return subnets;
}

std::vector<Subnet> check_for_launch(const Settings& settings) {
  if (settings.eal.empty() && settings.interface.empty()) {
    throw UsageError{
        "there are no EAL arguments and no --interface: name an interface, or give the arguments "
        "first and end them with '--', as in "
        "-l 0 --no-pci --vdev net_memif0,role=server -- --address 192.0.2.1/24"};
  }
  if (!settings.socket.empty()) {
    throw UsageError{
        "--socket attaches to a daemon, and --interface or EAL arguments launch an engine: drop "
        "one or the other"};
  }
  if (settings.address.empty()) {
    throw UsageError{"there is no --address: give one after '--', like --address 192.0.2.1/24"};
  }
  return check_values(settings);
}

void check_for_attach(const Settings& settings) {
  const Settings unset;
  const auto refuse_if = [](bool given, const std::string& flag) {
    if (!given) return;
    throw UsageError{flag +
                     " is for an engine, and there are no EAL arguments to launch one: give "
                     "--interface NAME, or give them first and end them with '--', or drop it to "
                     "attach to polluxd"};
  };
  refuse_if(settings.address != unset.address, "--address");
  refuse_if(settings.gateway != unset.gateway, "--gateway");
  refuse_if(settings.vlan != unset.vlan, "--vlan");
  refuse_if(settings.encapsulation != unset.encapsulation, "--encapsulation");
  refuse_if(settings.offload != unset.offload, "--offload");
  refuse_if(settings.progress != unset.progress, "--progress");
  refuse_if(settings.idle != unset.idle, "--idle");
  refuse_if(settings.mtu != unset.mtu, "--mtu");
  refuse_if(settings.peer_timeout != unset.peer_timeout, "--peer-timeout");
  refuse_if(settings.mbufs != unset.mbufs, "--mbufs");
  refuse_if(settings.drop != unset.drop, "--drop");
  refuse_if(settings.duplicate != unset.duplicate, "--duplicate");
  refuse_if(settings.reorder != unset.reorder, "--reorder");
  refuse_if(settings.corrupt != unset.corrupt, "--corrupt");
}

}  // namespace pollux::runtime
