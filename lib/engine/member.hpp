#pragma once

#include <cstdint>
#include <string_view>

#include "channel/channel.hpp"
#include "engine/inbox.hpp"
#include "multicast/member.hpp"

namespace pollux::engine {

class Endpoint;

/// Makes an endpoint a member of a group: joins its channel to the multicast layer.
class Member final : multicast::Application {
 public:
  Member(Endpoint& endpoint, multicast::Context& context, std::string_view name, Ipv4 owner,
         const MemberOptions& options) noexcept
      : endpoint_{endpoint}, member_{context, *this, name, owner, options} {}

  [[nodiscard]] multicast::Member& get() noexcept { return member_; }

 private:
  [[nodiscard]] transport::Mailbox& mailbox() noexcept override;
  [[nodiscard]] bool deliver(const transport::Delivery& delivery, std::uint64_t number,
                             const pmd::Packet& packet) noexcept override;
  [[nodiscard]] std::span<std::byte> take_block(std::size_t size) noexcept override;
  void deliver(const Peer& sender, std::uint64_t number, std::span<std::byte> block,
               std::size_t size) noexcept override;
  void give_block(std::span<std::byte> block) noexcept override;
  void on_joined(const multicast::Rules& rules) noexcept override;
  void on_barrier() noexcept override;
  void on_ended(Cause cause) noexcept override;

  /// Tells the client the number of the next `messages`, unless it has counted to that itself.
  void number_from(std::uint64_t number, std::uint32_t messages) noexcept;

  Endpoint& endpoint_;

  std::uint64_t next_number_ = 0;
  multicast::Member member_;
};

}  // namespace pollux::engine
