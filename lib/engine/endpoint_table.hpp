#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "channel/host.hpp"
#include "engine/endpoint.hpp"
#include "engine/intake.hpp"
#include "net/crew.hpp"

namespace pollux::engine {

/// Opens and closes an engine's endpoints, and follows their applications' reading.
class EndpointTable final : public channel::Control, channel::Landlord {
 public:
  /// `facts` lacks only each endpoint's options.
  EndpointTable(const channel::Channel::Facts& facts, const multicast::Groups::Config& groups,
                channel::Arena::Wiring wiring, const net::Seat& seat, Shared& shared,
                Intake& intake) noexcept
      : facts_{facts},
        groups_config_{groups},
        wiring_{std::move(wiring)},
        seat_{seat},
        shared_{shared},
        transport_{shared.transport},
        intake_{intake} {}

  /// Looks at up to `most` of the endpoints that wait for their application.
  bool settle(std::size_t most) noexcept { return !unsettled_.empty() && settle_some(most); }

  void ask_to_be_roused() noexcept;
  void survey(Survey& survey) const;

  [[nodiscard]] std::shared_ptr<channel::Channel> open(const EndpointOptions& options) override {
    return open_for(nullptr, options, std::nullopt);
  }
  [[nodiscard]] std::shared_ptr<channel::Channel> enrol(
      const EndpointOptions& options, const channel::Enrolment& enrolment) override {
    return open_for(nullptr, options, enrolment);
  }
  [[nodiscard]] std::vector<Peer> members(channel::Channel& channel) override;
  [[nodiscard]] bool leave(channel::Channel& channel) override;
  [[nodiscard]] channel::Outbox& add_outbox(channel::Channel& channel) override;
  void warm_with(channel::Channel& channel, HotSpots spots) override {
    endpoint_of(channel).warm_with(spots);
  }
  [[nodiscard]] bool stop_serving(channel::Channel& channel) override {
    return endpoint_of(channel).stop_serving();
  }
  void stop_receiving(channel::Channel& channel) override;
  void stop_sending(channel::Channel& channel) override;
  void close(channel::Channel& channel) override;
  [[nodiscard]] Descriptor doorbell(channel::Channel& channel) override {
    return endpoint_of(channel).inbox().bell().wire();
  }
  [[nodiscard]] channel::Landlord* as_landlord() noexcept override { return this; }

  [[nodiscard]] RegionKey add_region(channel::Channel& channel, std::span<std::byte> memory,
                                     std::span<std::byte> owned, Rights rights,
                                     bool lendable) override;
  [[nodiscard]] Bytes revoke_region(RegionKey key) override;
  void move_region(RegionKey key, Bytes part, std::span<std::byte> copy) override {
    shared_.regions.move(key, part, copy);
  }
  [[nodiscard]] bool release_region(RegionKey key) override { return shared_.regions.release(key); }

 private:
  bool settle_some(std::size_t most) noexcept;
  [[nodiscard]] channel::Arena::Wiring wiring() const override { return wiring_; }
  [[nodiscard]] std::shared_ptr<channel::Channel> open_for(
      const std::shared_ptr<channel::Tenant>& tenant, const EndpointOptions& options,
      const std::optional<channel::Enrolment>& enrolment) override;
  [[nodiscard]] bool evict(channel::Channel& channel) override;
  [[nodiscard]] bool drain(channel::Channel& channel) override;

  [[nodiscard]] Endpoint& add(const std::shared_ptr<channel::Tenant>& tenant,
                              const EndpointOptions& options, std::size_t frame_payload);
  [[nodiscard]] Endpoint& add_member(const std::shared_ptr<channel::Tenant>& tenant,
                                     const EndpointOptions& options,
                                     const channel::Enrolment& enrolment);
  void end_sends(Endpoint& endpoint);
  [[nodiscard]] multicast::Groups& groups();
  /// Whether frames for `port` come to this engine.
  [[nodiscard]] bool is_ours(std::uint16_t port) const noexcept;
  [[nodiscard]] std::uint16_t choose_port(std::uint16_t wanted, const channel::Tenant* tenant);
  [[nodiscard]] Endpoint& endpoint_of(const channel::Channel& channel) const {
    return *endpoints_.at(channel.facts().options.port);
  }

  channel::Channel::Facts facts_;
  multicast::Groups::Config groups_config_;
  channel::Arena::Wiring wiring_;
  net::Seat seat_;
  Shared& shared_;
  transport::Transport& transport_;
  Intake& intake_;
  Endpoint::Unsettled unsettled_;
  std::unordered_map<std::uint16_t, std::unique_ptr<Endpoint>> endpoints_;
};

}  // namespace pollux::engine
