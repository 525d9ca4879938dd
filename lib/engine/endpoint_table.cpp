#include "engine/endpoint_table.hpp"

#include <string>

#include <pollux/error.hpp>

#include "base/modes.hpp"
#include "transport/reassembler.hpp"

namespace pollux::engine {
namespace {

constexpr std::uint32_t kFirstFreePort = 32768;
constexpr std::uint32_t kFreePorts = 32768;

/// Room for a few of the largest frames.
constexpr std::size_t kSmallestLimit = std::size_t{16} << 10U;

void check_limit(const std::string& name, std::size_t value) {
  if (value < kSmallestLimit) {
    throw UsageError{name + " is " + std::to_string(value) + " bytes: make it at least " +
                     std::to_string(kSmallestLimit)};
  }
}

}  // namespace

bool EndpointTable::settle_some(std::size_t most) noexcept {
  bool any = false;
  // Those that stay unsettled go to the back.
  const Endpoint* const last = &unsettled_.back();
  for (const Endpoint* visited = nullptr; visited != last && most != 0; --most) {
    Endpoint& endpoint = take_front(unsettled_);
    any |= endpoint.settle();
    visited = &endpoint;
  }
  return any;
}

std::shared_ptr<channel::Channel> EndpointTable::open(const EndpointOptions& options) {
  check_limit("receive_budget", options.receive_budget);
  check_limit("send_budget", options.send_budget);
  check_limit("max_message", options.max_message);
  channel::Channel::Facts facts = facts_;
  facts.options = options;
  facts.options.address = facts.subnet.host;
  facts.options.port = choose_port(options.port);
  if (!keeps_state(options.mode)) {
    facts.frame_payload = std::min(facts.frame_payload, transport::kMaxPlainPayload);
  }
  // What can never fit must fail at its sender, not wait for room.
  facts.options.max_message = std::min(
      {options.max_message, shared_.arena->largest_block(), transport::Reassembler::kMaxMessage});
  auto channel = std::make_shared<channel::Channel>(facts, shared_.arena);
  auto endpoint = std::make_unique<Endpoint>(channel, shared_, unsettled_);
  static_cast<void>(intake_.add(*endpoint));
  endpoints_.emplace(facts.options.port, std::move(endpoint));
  return channel;
}

std::uint16_t EndpointTable::choose_port(std::uint16_t wanted) {
  if (wanted != 0) {
    if (!transport_.is_bound(wanted)) return wanted;
    throw Error{"port " + std::to_string(wanted) + " of " + to_string(facts_.subnet.host) +
                " is in use: close that endpoint, or ask for port 0 to get a free one"};
  }
  const std::uint64_t start = transport_.secrets().draw() % kFreePorts;
  for (std::uint32_t step = 0; step < kFreePorts; ++step) {
    const auto port = static_cast<std::uint16_t>(kFirstFreePort + (start + step) % kFreePorts);
    if (!transport_.is_bound(port)) return port;
  }
  throw Error{"all ports from " + std::to_string(kFirstFreePort) +
              " up are in use: close some endpoints, or name a lower port"};
}

channel::Outbox& EndpointTable::add_outbox(channel::Channel& channel) {
  return intake_.add(endpoint_of(channel));
}

void EndpointTable::stop_receiving(channel::Channel& channel) {
  Endpoint& endpoint = endpoint_of(channel);
  endpoint.settle();
  transport_.stop_receiving(endpoint);
}

void EndpointTable::stop_sending(channel::Channel& channel) {
  for (const auto& outbox : channel.outboxes()) intake_.take_written(*outbox);
  Endpoint& endpoint = endpoint_of(channel);
  transport_.stop_sending(endpoint);
  endpoint.settle();
}

RegionKey EndpointTable::add_region(channel::Channel& channel, std::span<std::byte> memory,
                                    std::span<std::byte> owned, Rights rights, bool lendable) {
  return shared_.regions.add(endpoint_of(channel).incarnation, memory, owned, rights, lendable);
}

Bytes EndpointTable::revoke_region(RegionKey key) {
  // Sends that were made before the close may still be in their rings.
  intake_.take_written();
  return shared_.regions.revoke(key);
}

void EndpointTable::close(channel::Channel& channel) {
  intake_.remove(channel);
  endpoints_.erase(channel.facts().options.port);
}

}  // namespace pollux::engine
