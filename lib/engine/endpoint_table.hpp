#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "channel/host.hpp"
#include "engine/endpoint.hpp"
#include "engine/intake.hpp"

namespace pollux::engine {

/// Opens and closes an engine's endpoints, and follows their applications' reading.
class EndpointTable final : public channel::Control {
 public:
  /// `facts` lacks only each endpoint's options.
  EndpointTable(const channel::Channel::Facts& facts, std::size_t arena_bytes,
                const transport::PortReserve& reserve, transport::Transport& transport,
                Intake& intake, Tally& tally);

  /// Looks at up to `most` of the endpoints that wait for their application.
  bool settle(std::size_t most) noexcept { return !unsettled_.empty() && settle_some(most); }

  [[nodiscard]] channel::Arena& arena() const noexcept { return *arena_; }

  [[nodiscard]] std::shared_ptr<channel::Channel> open(const EndpointOptions& options) override;
  [[nodiscard]] channel::Outbox& add_outbox(channel::Channel& channel) override;
  void stop_receiving(channel::Channel& channel) override;
  void stop_sending(channel::Channel& channel) override;
  void close(channel::Channel& channel) override;

 private:
  bool settle_some(std::size_t most) noexcept;
  [[nodiscard]] std::uint16_t choose_port(std::uint16_t wanted);
  [[nodiscard]] Endpoint& endpoint_of(const channel::Channel& channel) const {
    return *endpoints_.at(channel.facts().options.port);
  }

  channel::Channel::Facts facts_;
  std::shared_ptr<channel::Arena> arena_;
  transport::PortReserve reserve_;
  transport::Transport& transport_;
  Intake& intake_;
  Inbox::Shared shared_;
  Endpoint::Unsettled unsettled_;
  std::unordered_map<std::uint16_t, std::unique_ptr<Endpoint>> endpoints_;
};

}  // namespace pollux::engine
