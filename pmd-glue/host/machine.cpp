#include "pmd-glue/host/machine.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/capability.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <rte_config.h>
#include <rte_ether.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

#include <pollux/error.hpp>

#include "base/descriptor.hpp"

namespace pollux::pmd::host {
namespace {

std::optional<std::uint64_t> number_in(const std::string& word, int base = 10) {
  std::uint64_t number = 0;
  const auto read = std::from_chars(word.data(), word.data() + word.size(), number, base);
  return read.ec == std::errc{} ? std::optional{number} : std::nullopt;
}

std::string mac_in(const sockaddr* address) {
  const auto* const link = reinterpret_cast<const sockaddr_ll*>(address);
  if (link == nullptr || link->sll_hatype != ARPHRD_ETHER) return {};
  std::array<char, RTE_ETHER_ADDR_FMT_SIZE> text{};
  rte_ether_format_addr(text.data(), text.size(),
                        reinterpret_cast<const rte_ether_addr*>(&link->sll_addr[0]));
  std::string mac = text.data();
  for (char& digit : mac) digit = static_cast<char>(std::tolower(digit));
  return mac;
}

std::size_t mtu_of(const std::string& name) {
  const Descriptor any{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  name.copy(&request.ifr_name[0], IFNAMSIZ - 1);
  return ioctl(any.get(), SIOCGIFMTU, &request) == 0 ? static_cast<std::size_t>(request.ifr_mtu)
                                                     : 0;
}

/// The list has every interface before any address.
void add_entry(std::vector<Interface>& interfaces, const ifaddrs& entry) {
  const std::string label = entry.ifa_name;
  if (entry.ifa_addr == nullptr || entry.ifa_addr->sa_family == AF_PACKET) {
    interfaces.push_back({.name = label,
                          .mac = mac_in(entry.ifa_addr),
                          .mtu = mtu_of(label),
                          .up = (entry.ifa_flags & IFF_UP) != 0});
    return;
  }
  // An address may be labelled as in "eth0:1".
  const auto owner =
      std::ranges::find(interfaces, label.substr(0, label.find(':')), &Interface::name);
  if (owner == interfaces.end()) return;
  if (entry.ifa_addr->sa_family == AF_INET) {
    const in_addr address = reinterpret_cast<const sockaddr_in*>(entry.ifa_addr)->sin_addr;
    owner->addresses.push_back(static_cast<Ipv4>(ntohl(address.s_addr)));
  } else if (entry.ifa_addr->sa_family == AF_INET6) {
    const in6_addr address = reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr;
    if (!IN6_IS_ADDR_LINKLOCAL(&address)) owner->has_ipv6_address = true;
  }
}

}  // namespace

Machine Machine::here() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    throw Error{"cannot list the network interfaces (" + std::generic_category().message(errno) +
                "): let this process open netlink sockets"};
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list{first, freeifaddrs};
  Machine machine{.root = "/", .driver_folder = Path{RTE_EAL_PMD_PATH}.relative_path()};
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next)
    add_entry(machine.interfaces, *entry);
  return machine;
}

bool Machine::has(const Path& path) const {
  std::error_code absent;
  return std::filesystem::exists(root / path, absent);
}

bool Machine::may_read_and_write(const Path& path) const {
  return faccessat(AT_FDCWD, (root / path).c_str(), R_OK | W_OK, AT_EACCESS) == 0;
}

std::vector<std::string> Machine::lines(const Path& file) const {
  std::vector<std::string> all;
  std::ifstream text{root / file};
  for (std::string line; std::getline(text, line);) all.push_back(line);
  return all;
}

std::string Machine::first_line(const Path& file) const {
  const std::vector<std::string> all = lines(file);
  return all.empty() ? "" : all.front();
}

std::string Machine::field(const Path& file, std::string_view label) const {
  for (const std::string& line : lines(file)) {
    std::string word;
    if (line.starts_with(label) && std::istringstream{line.substr(label.size())} >> word)
      return word;
  }
  return {};
}

std::vector<std::string> Machine::names_in(const Path& folder) const {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator{root / folder, absent})
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Path Machine::target(const Path& link) const {
  std::error_code absent;
  return std::filesystem::canonical(root / link, absent);
}

const Interface* Machine::owner_of(Ipv4 address) const {
  for (const Interface& interface : interfaces) {
    if (std::ranges::contains(interface.addresses, address)) return &interface;
  }
  return nullptr;
}

bool Machine::has_capability(unsigned number) const {
  const std::optional<std::uint64_t> held = number_in(field("proc/self/status", "CapEff:"), 16);
  return !held || (*held >> number & 1U) != 0;
}

std::optional<std::uint64_t> Machine::lockable_bytes() const {
  if (has_capability(CAP_IPC_LOCK)) return std::nullopt;
  return number_in(field("proc/self/limits", "Max locked memory"));
}

bool Machine::is_container() const { return has(".dockerenv") || has("run/.containerenv"); }

Machine::Hugepages Machine::hugepages() const {
  const auto count = [this](std::string_view label) {
    return number_in(field("proc/meminfo", label)).value_or(0);
  };
  const std::uint64_t untouched = count("HugePages_Free:");
  return {.page_bytes = count("Hugepagesize:") << 10U,
          .total = count("HugePages_Total:"),
          .free = untouched - std::min(untouched, count("HugePages_Rsvd:"))};
}

}  // namespace pollux::pmd::host
