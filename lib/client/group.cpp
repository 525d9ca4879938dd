#include <pollux/group.hpp>

#include <algorithm>
#include <string>
#include <utility>

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "client/endpoint_state.hpp"

namespace pollux {
namespace {

using GroupSignals = channel::Channel::GroupSignals;

/// Runs the engine until `done`, or until the membership ends or the time is up.
template <class Done>
bool await(const client::Attachment& attachment, Duration timeout, Done done) noexcept {
  const GroupSignals& signals = attachment.channel->group_signals();
  for (client::Waiter waiter{attachment, timeout}; !done();) {
    if (signals.ending.load(std::memory_order_acquire) != Cause::none || !waiter.step())
      return done();
  }
  return true;
}

Ipv4 parse_owner(std::string_view owner) {
  const Address address = Address::parse(owner, kGroupPort);
  if (address.port != kGroupPort) {
    throw UsageError{"an owner is a node, not a port: give " + to_string(address.host) + " alone"};
  }
  if (address.host == Ipv4::any)
    throw UsageError{"0.0.0.0 is no owner: give the address of its node"};
  return address.host;
}

}  // namespace

Group Node::enter(const channel::Enrolment& enrolment) {
  const MemberOptions& options = enrolment.options;
  const EndpointOptions endpoint{.address = options.address,
                                 .receive_budget = options.receive_budget,
                                 .send_budget = options.send_budget,
                                 .watchdog = options.watchdog};
  return Group{Endpoint{std::make_unique<client::EndpointState>(
      host_, driver_at(options.address, kGroupPort),
      [&](channel::Control& engine) { return engine.enrol(endpoint, enrolment); })}};
}

Group Node::create_group(std::string_view name, const GroupSettings& settings,
                         const MemberOptions& options) {
  channel::Enrolment enrolment{std::string{name}, Ipv4::any, settings, options};
  enrolment.options.timeout = kForever;
  Group group = enter(enrolment);
  group.await_join(name, "this node");
  return group;
}

Group Node::start_join(std::string_view name, std::string_view owner,
                       const MemberOptions& options) {
  return enter({std::string{name}, parse_owner(owner), std::nullopt, options});
}

Group Node::join(std::string_view name, std::string_view owner, const MemberOptions& options) {
  Group group = start_join(name, owner, options);
  group.await_join(name, to_string(parse_owner(owner)));
  return group;
}

Group::Group(Endpoint endpoint) noexcept
    : endpoint_{std::move(endpoint)},
      self_{endpoint_.address(), endpoint_.state_->facts().incarnation} {}

Group& Group::operator=(Group&& other) noexcept {
  if (this == &other) return *this;
  static_cast<void>(leave());
  endpoint_ = std::move(other.endpoint_);
  self_ = other.self_;
  barriers_ = other.barriers_;
  in_barrier_ = other.in_barrier_;
  return *this;
}

Group::~Group() { static_cast<void>(leave()); }

void Group::await_join(std::string_view name, const std::string& owner) const {
  const client::Attachment& attachment = endpoint_.state_->attachment();
  const GroupSignals& signals = attachment.channel->group_signals();
  if (await(attachment, kForever, [&] { return signals.joined.load(std::memory_order_acquire); }))
    return;
  const Cause cause = signals.ending.load(std::memory_order_acquire);
  std::string fix = "try again";
  if (cause == Cause::no_owner) fix = "start the owner, or check its address";
  if (cause == Cause::no_group) fix = "check the name, or create the group first";
  if (cause == Cause::group_full) fix = "raise that, or wait for a member to leave";
  throw Error{"cannot join group '" + std::string{name} + "' at " + owner + " (" +
              std::string{describe(cause)} + "): " + fix};
}

Peer Group::self() const noexcept { return self_; }

std::vector<Peer> Group::members() const {
  const client::Attachment& attachment = endpoint_.state_->attachment();
  std::vector<Peer> members;
  if (endpoint_.state_->is_closed()) return members;
  attachment.driver->control(
      [&](channel::Control& engine) { members = engine.members(*attachment.channel); });
  return members;
}

// The engine takes all of a member's sends for the group, and its own address stands for that.
Status Group::try_send(Bytes bytes, const SendOptions& options) noexcept {
  return endpoint_.try_send(self_, bytes, options);
}

Status Group::try_send(Buffer&& buffer, const SendOptions& options) noexcept {
  return endpoint_.try_send(self_, std::move(buffer), options);
}

Status Group::send(Bytes bytes, const SendOptions& options) noexcept {
  return endpoint_.send(self_, bytes, options);
}

Status Group::send(Buffer&& buffer, const SendOptions& options) noexcept {
  return endpoint_.send(self_, std::move(buffer), options);
}

std::size_t Group::send_burst(std::span<const Bytes> messages) noexcept {
  return endpoint_.send_burst(self_, messages);
}

Status Group::barrier(Duration timeout) noexcept {
  const client::Attachment& attachment = endpoint_.state_->attachment();
  if (!in_barrier_) {
    if (const Status status =
            endpoint_.state_->own_submitter()->request(channel::Request::barrier, self_);
        status != Status::ok)
      return status;
    in_barrier_ = true;
  }
  const GroupSignals& signals = attachment.channel->group_signals();
  const auto passed = [&] { return signals.barriers.load(std::memory_order_acquire) != barriers_; };
  const auto must_poll = [&] {
    return attachment.channel->signals().must_poll.load(std::memory_order_relaxed);
  };
  await(attachment, timeout, [&] { return passed() || must_poll(); });
  if (passed()) {
    ++barriers_;
    in_barrier_ = false;
    return Status::ok;
  }
  if (signals.ending.load(std::memory_order_acquire) != Cause::none) return Status::closed;
  return must_poll() ? Status::must_poll : Status::timed_out;
}

Status Group::leave(Duration timeout) noexcept { return endpoint_.close(timeout); }

}  // namespace pollux
