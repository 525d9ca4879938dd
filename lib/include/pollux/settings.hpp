#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <pollux/options.hpp>

namespace pollux {

/// Who runs the engine.
enum class Progress : std::uint8_t {
  automatic,  ///< `dedicated` if the EAL arguments give two lcores or more, or else `inlined`.
  dedicated,  ///< A polling thread.
  inlined,    ///< The application, inside its calls. "inline" on command lines.
};

/// What a polling thread, or a call that waits, does without work.
enum class Idle : std::uint8_t {
  adaptive,  ///< Spins, then yields, and sleeps after 100 ms.
  spin,      ///< Never sleeps.
};

/// What carries the frames that a node sends. Every node receives both.
enum class Encapsulation : std::uint8_t {
  udp,
  ethernet,  ///< No IP or UDP, but a CRC of Pollux's own. Frames through a gateway stay `udp`.
};

/// Whether a port's device computes and checks checksums.
enum class Offload : std::uint8_t {
  automatic,  ///< If it offers to. "auto" on command lines.
  off,
};

/// How to launch a node. Each field has the name of its flag.
struct Settings {
  /// The EAL's arguments, without the program's name.
  std::vector<std::string> eal;
  /// Without those or an `interface`, the daemon to attach to. For `polluxd`, where it listens.
  std::string socket;
  /// One for each address, where `eal` names no port: "eth1", or a PCI address. Pollux chooses the
  /// driver, and unbinds nothing.
  std::vector<std::string> interface;
  /// One for each port, in the ports' order: "192.0.2.1/24".
  std::vector<std::string> address;
  /// The next hop to other networks, for the address whose network it is in: "192.0.2.254".
  std::vector<std::string> gateway;
  /// 0 for frames without a tag.
  unsigned vlan = 0;
  Encapsulation encapsulation = Encapsulation::udp;
  Offload offload = Offload::automatic;
  Progress progress = Progress::automatic;
  Idle idle = Idle::adaptive;
  /// The largest IP packet, up to 9000. Two ends use the smaller of theirs.
  std::size_t mtu = 1500;
  /// How long a peer may leave probes unanswered before it is reported dead.
  Duration peer_timeout = std::chrono::seconds{2};
  /// The size of each port's pool. 0 fits it to the EAL's memory.
  std::size_t mbufs = 0;

  /// Fractions of the frames sent to harm on purpose. `corrupt` turns checksums on.
  double drop = 0;
  double duplicate = 0;
  double reorder = 0;
  double corrupt = 0;

  /// What `parse` found after `--` and did not know: the program's own arguments, in order.
  std::vector<std::string> arguments;

  /// Reads `PROGRAM EAL-ARGUMENTS -- OPTIONS`. Without a `--`, all are options. Throws
  /// `UsageError`.
  [[nodiscard]] static Settings parse(int argc, const char* const* argv);

  /// The flags that `parse` knows, for a program's `--help`.
  [[nodiscard]] static std::string help();
};

}  // namespace pollux
