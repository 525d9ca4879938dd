#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "channel/host.hpp"
#include "client/connection.hpp"

namespace pollux::client {

/// One of the daemon's engines. Each request to it is a call on the socket.
class AttachedDriver final : public channel::Driver, channel::Control {
 public:
  AttachedDriver(const std::shared_ptr<Connection>& connection, std::uint8_t engine) noexcept
      : Driver{connection->addresses()[engine], false}, connection_{connection}, engine_{engine} {
    rotation() = connection->rotation();
  }

  bool turn() noexcept override { return false; }
  void flush(channel::Outbox& /*outbox*/) noexcept override {}
  [[nodiscard]] bool send_ahead(channel::Outbox& /*outbox*/, const channel::Target& /*target*/,
                                Bytes /*message*/) noexcept override {
    return false;
  }
  void rouse() noexcept override;
  void control(const std::function<void(channel::Control&)>& request) override { request(*this); }
  [[nodiscard]] Counters counters() const override;
  [[nodiscard]] Survey survey() override;

 private:
  using Channel = channel::Channel;
  using Verb = channel::Verb;

  [[nodiscard]] std::shared_ptr<Channel> open(const EndpointOptions& options) override;
  [[nodiscard]] std::shared_ptr<Channel> enrol(const EndpointOptions& options,
                                               const channel::Enrolment& enrolment) override;
  [[nodiscard]] std::vector<Peer> members(Channel& channel) override;
  [[nodiscard]] bool leave(Channel& channel) override { return end(Verb::leave, channel); }
  [[nodiscard]] channel::Outbox& add_outbox(Channel& channel) override;
  [[nodiscard]] Descriptor doorbell(Channel& channel) override;
  [[nodiscard]] bool stop_serving(Channel& channel) override {
    return end(Verb::stop_serving, channel);
  }
  void stop_receiving(Channel& channel) override { end(Verb::stop_receiving, channel); }
  void stop_sending(Channel& channel) override { end(Verb::stop_sending, channel); }
  void close(Channel& channel) override { end(Verb::close, channel); }

  [[nodiscard]] RegionKey add_region(Channel& channel, std::span<std::byte> memory,
                                     std::span<std::byte> owned, Rights rights,
                                     bool lendable) override;
  /// A region is a block of the arena, which sends can go on reading. So one call does all.
  [[nodiscard]] Bytes revoke_region(RegionKey /*key*/) override { return {}; }
  void move_region(RegionKey /*key*/, Bytes /*part*/, std::span<std::byte> /*copy*/) override {}
  [[nodiscard]] bool release_region(RegionKey key) override {
    return connection_->call_to_end({.verb = Verb::remove_region, .engine = engine_, .key = key});
  }

  [[nodiscard]] channel::Call call_on(Verb verb, const Channel& channel) const noexcept {
    return {.verb = verb, .engine = engine_, .port = channel.facts().options.port};
  }
  bool end(Verb verb, const Channel& channel) noexcept {
    return connection_->call_to_end(call_on(verb, channel));
  }
  [[nodiscard]] std::shared_ptr<Channel> open(const channel::Call& call);
  void make_arena();
  [[nodiscard]] Descriptor call_for_file(const channel::Call& call);

  std::shared_ptr<Connection> connection_;
  std::uint8_t engine_;
  mutable std::mutex arena_lock_;
  std::shared_ptr<channel::Arena> arena_;
  /// It comes with the arena, and so before any endpoint.
  Descriptor bell_;
  /// The last that the daemon gave, for when it has gone.
  mutable Counters counters_;
};

}  // namespace pollux::client
