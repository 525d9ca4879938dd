#include "pmd-glue/memif.hpp"

#include <rte_ether.h>
#include <rte_version.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <random>
#include <string_view>

#include "base/mapping.hpp"

namespace pollux::pmd::memif {
namespace {

constexpr std::string_view kDefaultSocket = "/run/memif.sock";
constexpr std::string_view kInnerSuffix = ".driver";
constexpr std::size_t kDefaultBufferBytes = 2048;

/// From this release on, a chain can leave a stale flag in the ring that corrupts later frames.
constexpr bool kManglesChains = RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0);
/// And a burst of no frames reads the first.
constexpr bool kReadsEmptyBursts = kManglesChains;

}  // namespace

Quirks prepare(Devargs& devargs, std::size_t max_frame) {
  // On one unknown key the driver forgets all the others.
  devargs.allow_only(
      {"role", "id", "socket", "socket-abstract", "bsize", "rsize", "mac", "secret", "zero-copy"});
  // A frame that needs two buffers leaves that same stale flag.
  const std::size_t needed = max_frame + RTE_VLAN_HLEN;
  const std::size_t fitting = std::max(kDefaultBufferBytes, round_up(needed, kCacheLine));
  devargs.set("bsize", std::to_string(devargs.number("bsize", {needed, 65535}, fitting)));
  (void)devargs.number("rsize", {1, 14}, 0);
  if (devargs.choice("zero-copy", {"no", "yes"}) == "yes") {
    devargs.refuse("zero-copy shows the peer all of this process's mbufs: drop it");
  }
  (void)devargs.mac();
  return {.trusted = true,
          .software = true,
          .plain_frames_only = kManglesChains,
          .relayed = true,
          .packets_held = 0,
          .copies_in_burst = true,
          // What a server would fetch, its client writes again on every poll.
          .warms_on_empty_burst = !kReadsEmptyBursts && rendezvous(devargs).role == Role::client};
}

Rendezvous rendezvous(const Devargs& devargs) {
  SocketName socket{.text = devargs.find("socket").value_or(std::string{kDefaultSocket}),
                    .abstract = devargs.choice("socket-abstract", {"yes", "no"}) == "yes"};
  if (!socket.abstract) socket.text = std::filesystem::absolute(socket.text);
  constexpr std::size_t kLongest = SocketName::kMaxLength - kInnerSuffix.size();
  if (socket.text.size() > kLongest) {
    devargs.refuse("the socket's name has " + std::to_string(socket.text.size()) +
                   " characters: keep it to " + std::to_string(kLongest));
  }
  const bool serves = devargs.choice("role", {"client", "server"}) == "server";
  const std::size_t id = devargs.number("id", {0, std::numeric_limits<std::uint32_t>::max()}, 0);
  return {serves ? Role::server : Role::client, socket, static_cast<std::uint32_t>(id)};
}

SocketName inner_socket(const Rendezvous& rendezvous) {
  // A server's driver accepts anyone, so it listens where the user's permissions still apply.
  if (rendezvous.role == Role::server) {
    return {rendezvous.socket.text + std::string{kInnerSuffix}, rendezvous.socket.abstract};
  }
  std::random_device random;
  return {"pollux-memif-" + std::to_string(random()) + "-" + std::to_string(random())};
}

void redirect(Devargs& devargs, const SocketName& socket) {
  devargs.set("socket", socket.text);
  devargs.set("socket-abstract", socket.abstract ? "yes" : "no");
}

}  // namespace pollux::pmd::memif
