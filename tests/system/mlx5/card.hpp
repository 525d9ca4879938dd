#pragma once

#include <rte_ethdev.h>
#include <rte_flow.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "pmd-glue/link.hpp"
#include "tests/support/packets.hpp"

namespace pollux::test {

/// An imitation of a ConnectX card under mlx5, which ethdev.cpp puts behind a port's number.
///
/// Its kernel interface is one end of a veth pair, and gets every frame that the port does not.
/// All cards are on one hub.
struct Card : Pinned {
  struct Queue {
    Card* card = nullptr;
    rte_mempool* pool = nullptr;
    std::deque<Frame> arrived;
    Descriptor interrupt;
    bool armed = false;
    /// Sent, and not yet followed by a request for a completion.
    std::vector<pmd::Packet> held;
    /// To be freed by the next burst.
    std::vector<pmd::Packet> completed;
  };
  struct Rule {
    Frame value;
    Frame mask;
    std::uint16_t queue = 0;
  };

  /// The pair must be called `name` and `name`-card.
  Card(std::uint16_t port_id, std::string name);
  ~Card();

  [[nodiscard]] static Card& at(std::uint16_t port_id);
  /// Guards every card.
  [[nodiscard]] static std::unique_lock<std::recursive_mutex> lock();

  /// A frame from the wire.
  void arrive(const Frame& frame);
  /// The next frame that the kernel has sent.
  [[nodiscard]] std::optional<Frame> from_kernel() const;
  void set_link(bool is_up);

  [[nodiscard]] std::uint16_t kernel_mtu() const;
  void set_kernel_mtu(std::uint16_t mtu) const;

  [[nodiscard]] std::uint16_t receive(Queue& queue, std::span<rte_mbuf*> mbufs) const;
  void transmit(Queue& queue, std::span<rte_mbuf*> mbufs);
  /// Nothing if mlx5 would refuse it.
  [[nodiscard]] std::optional<Rule> translate(const rte_flow_attr& attributes,
                                              const rte_flow_item* pattern,
                                              const rte_flow_action* actions) const;
  void unmap(const void* address);

  std::uint16_t port;
  std::string interface;
  pmd::MacAddress mac{};
  std::uint16_t max_segments = 40;
  std::size_t max_rules = 1000;
  bool filters_vlans = true;

  bool isolated = false;
  bool started = false;
  bool up = true;
  bool promiscuous = false;
  std::uint16_t vlan = 0;
  rte_eth_conf conf{};
  std::deque<Queue> queues;
  std::list<Rule> rules;
  std::vector<std::span<std::byte>> keys;
  rte_eth_dev_cb_fn on_link = nullptr;
  void* on_link_argument = nullptr;

  std::size_t lent_bytes_sent = 0;
  std::size_t checksums_added = 0;
  /// Each thing done to it that would go wrong on a real card.
  std::vector<std::string> abuses;

 private:
  [[nodiscard]] bool has_key_for(const rte_mbuf& segment) const;
  void check_keys(const pmd::Packet& packet, const char* abuse);
  [[nodiscard]] Frame read(const pmd::Packet& packet);

  Descriptor kernel_;
};

}  // namespace pollux::test
