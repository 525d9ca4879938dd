#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "pmd-glue/link.hpp"
#include "pmd-glue/port_needs.hpp"

struct rte_flow;

namespace pollux::pmd {

/// Gives a started port the rules that bring frames to its queues. They last until it stops.
class FlowRules {
 public:
  /// An `isolated` port receives only what a rule names. Any other has queue 0 for the rest.
  FlowRules(std::uint16_t port, const PortNeeds& needs, const MacAddress& mac, bool isolated)
      : port_{port}, needs_{needs}, mac_{mac}, isolated_{isolated} {}

  /// Sends each UDP port to its engine's queue, of `queues`. All of it or, if false, none.
  [[nodiscard]] bool steer(std::size_t queues);
  /// For an isolated port: sends queue 0 our pings and raw frames, and our UDP unless `steered`.
  [[nodiscard]] bool claim(bool steered);

  /// Why the driver last refused a rule.
  [[nodiscard]] const std::string& refusal() const noexcept { return refusal_; }

 private:
  struct Match {
    std::uint16_t ether_type = RTE_ETHER_TYPE_IPV4;
    /// Under IPv4.
    std::uint8_t protocol = 0;
    /// Under UDP, of the destination.
    std::uint16_t port = 0;
    std::uint16_t port_mask = 0;
  };

  /// Null if the driver refuses.
  rte_flow* add(const Match& match, std::uint16_t queue);

  std::uint16_t port_;
  PortNeeds needs_;
  MacAddress mac_;
  bool isolated_;
  std::string refusal_;
};

}  // namespace pollux::pmd
