#pragma once

#include <memory>
#include <utility>

#include "base/intrusive.hpp"
#include "channel/channel.hpp"
#include "channel/host.hpp"
#include "channel/tenant.hpp"
#include "engine/endings.hpp"
#include "engine/inbox.hpp"
#include "engine/member.hpp"
#include "engine/placement.hpp"
#include "transport/mailbox.hpp"

namespace pollux::engine {

/// An engine's side of an endpoint: joins its channel to the transport.
class Endpoint final : public transport::Mailbox {
  ListHook unsettled_;

 public:
  /// Endpoints that wait for their application to read.
  using Unsettled = List<Endpoint, &Endpoint::unsettled_>;

  /// `tenant` is null for an application in this process.
  Endpoint(std::shared_ptr<channel::Channel> channel, std::shared_ptr<channel::Tenant> tenant,
           Shared& shared, Unsettled& unsettled) noexcept;
  ~Endpoint() override;

  [[nodiscard]] channel::Channel& channel() const noexcept { return *channel_; }
  [[nodiscard]] const std::shared_ptr<channel::Channel>& shared_channel() const noexcept {
    return channel_;
  }

  void post(const channel::Block& block) noexcept { placement_.post(block); }

  /// Null unless it is in a group, and then it has no other peers.
  [[nodiscard]] multicast::Member* member() const noexcept {
    return member_ ? &member_->get() : nullptr;
  }
  void make_member(std::unique_ptr<Member> member) noexcept;
  [[nodiscard]] Inbox& inbox() noexcept { return inbox_; }
  template <class Content>
  void add(Content&& content) noexcept {
    inbox_.add(std::forward<Content>(content));
    follow();
  }
  void count_sent(std::uint32_t messages) noexcept {
    sent_ += messages;
    shared_.tally.add(Counter::messages_sent, messages);
  }
  [[nodiscard]] Survey::Endpoint survey() const noexcept;
  /// Has `settle` called for as long as something waits for the application.
  void follow() noexcept {
    if (!unsettled_.is_linked() && !(inbox_.is_settled() && endings_.is_settled())) {
      all_unsettled_.push_back(*this);
    }
  }

  [[nodiscard]] channel::Tenant* tenant() const noexcept { return tenant_.get(); }
  /// The next three are for a tenant's.
  [[nodiscard]] transport::Census* census() noexcept { return tenant_ ? &census_ : nullptr; }
  [[nodiscard]] bool has_sends() const noexcept {
    return census_.own != 0 || !endings_.is_settled();
  }
  void mute() noexcept { endings_.mute(); }

  /// As `channel::Control::stop_serving`.
  [[nodiscard]] bool stop_serving() noexcept;

  /// Follows the application's reading, and says whether it had moved.
  bool settle() noexcept;

  void warm() const noexcept override {
    prefetch<kCacheLine>(&signals_);
    inbox_.warm();
    endings_.warm();
    if (client_.front() == nullptr) return;
    for (const void* const spot : client_) prefetch<channel::Control::kWarmBytes>(spot);
  }
  void warm_with(channel::Control::HotSpots client) noexcept { client_ = client; }
  [[nodiscard]] bool deliver(const transport::Delivery& delivery,
                             pmd::Packet& packet) noexcept override;
  [[nodiscard]] transport::Landing* begin(transport::PeerRecord& peer,
                                          const transport::Offer& offer) noexcept override;
  void complete(transport::PeerRecord& peer, transport::Landing& landing) noexcept override;
  void abandon(transport::Landing& landing) noexcept override;
  [[nodiscard]] std::uint32_t grant(transport::Landing& landing,
                                    transport::Task& receiver) noexcept override;
  void notify(const Event& event) noexcept override;
  void expect(const transport::Receipt& receipt) noexcept override;
  void end(transport::Parcel& parcel, std::size_t window_bytes) noexcept override;

 private:
  [[nodiscard]] bool deliver_slowly(const transport::Delivery& delivery,
                                    pmd::Packet& packet) noexcept;
  void finish(bulk::Transfer& transfer) noexcept;

  std::shared_ptr<channel::Tenant> tenant_;
  transport::Census census_;
  std::shared_ptr<channel::Channel> channel_;
  channel::Channel::Signals& signals_ = channel_->signals();
  Shared& shared_;
  Unsettled& all_unsettled_;
  Inbox inbox_;
  Placement placement_;
  Endings endings_;
  std::unique_ptr<Member> member_;
  channel::Control::HotSpots client_{};
  std::uint64_t sent_ = 0;
  bool must_poll_ = false;
  bool backlog_ = false;
  bool serving_ = true;
};

}  // namespace pollux::engine
