#include "engine/endpoint_table.hpp"

#include <algorithm>
#include <string>

#include <pollux/error.hpp>

#include "base/memory_file.hpp"
#include "base/modes.hpp"
#include "base/steering.hpp"
#include "engine/checked_options.hpp"
#include "transport/reassembler.hpp"

namespace pollux::engine {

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

std::shared_ptr<channel::Channel> EndpointTable::open_for(
    const std::shared_ptr<channel::Tenant>& tenant, const EndpointOptions& options,
    const std::optional<channel::Enrolment>& enrolment) {
  if (enrolment) return add_member(tenant, options, *enrolment).shared_channel();
  const std::size_t most = keeps_state(options.mode) ? SIZE_MAX : transport::kMaxPlainPayload;
  return add(tenant, options, std::min(facts_.frame_payload, most)).shared_channel();
}

Endpoint& EndpointTable::add_member(const std::shared_ptr<channel::Tenant>& tenant,
                                    const EndpointOptions& options,
                                    const channel::Enrolment& enrolment) {
  check_enrolment(enrolment, facts_.subnet,
                  (tenant ? tenant->arena : shared_.arena)->largest_block());
  multicast::Context& context = groups().context();
  if (enrolment.settings && groups().owns(enrolment.name)) {
    throw Error{"this node has a group '" + enrolment.name +
                "' already: join it, or choose another name"};
  }
  Endpoint& endpoint = add(tenant, options, context.cell_payload);
  endpoint.make_member(std::make_unique<Member>(
      endpoint, context, enrolment.name, enrolment.settings ? facts_.subnet.host : enrolment.owner,
      enrolment.options));
  if (tenant) endpoint.member()->account = {tenant->share, &tenant->share->depot_bytes};
  if (enrolment.settings) {
    groups().create(*endpoint.member(), *enrolment.settings);
  } else {
    groups().join(*endpoint.member());
  }
  return endpoint;
}

multicast::Groups& EndpointTable::groups() {
  if (shared_.groups) return *shared_.groups;
  if (!is_ours(kGroupPort)) throw Error{"groups are on another engine of this address: ask that"};
  if (transport_.is_bound(kGroupPort)) {
    throw Error{"groups need port " + std::to_string(kGroupPort) + " of " +
                to_string(facts_.subnet.host) + ", which an endpoint has: give that another"};
  }
  shared_.groups = std::make_unique<multicast::Groups>(groups_config_, transport_, shared_.reserve,
                                                       shared_.tally);
  return *shared_.groups;
}

std::vector<Peer> EndpointTable::members(channel::Channel& channel) {
  const multicast::Member* const member = endpoint_of(channel).member();
  return member != nullptr ? groups().members_beside(*member) : std::vector<Peer>{};
}

bool EndpointTable::leave(channel::Channel& channel) {
  multicast::Member* const member = endpoint_of(channel).member();
  if (member == nullptr) return true;
  if (member->state < multicast::Member::State::leaving) groups().leave(*member);
  return member->state == multicast::Member::State::ended;
}

Endpoint& EndpointTable::add(const std::shared_ptr<channel::Tenant>& tenant,
                             const EndpointOptions& options, std::size_t frame_payload) {
  check_options(options);
  channel::Channel::Facts facts = facts_;
  facts.options = options;
  facts.options.address = facts.subnet.host;
  facts.options.port = choose_port(options.port, tenant.get());
  facts.frame_payload = frame_payload;
  facts.incarnation = transport_.secrets().draw_name<Incarnation>();
  const std::shared_ptr<channel::Arena>& arena = tenant ? tenant->arena : shared_.arena;
  // What can never fit must fail at its sender, not wait for room.
  facts.options.max_message =
      std::min({options.max_message, arena->largest_block(), transport::Reassembler::kMaxMessage});
  Descriptor file;
  if (tenant) {
    // The port's pool holds other clients' frames.
    facts.options.receive = Receive::placed;
    facts.accounts = channel::kTenantAccounts;
    file = make_memory_file(channel::Channel::file_size());
  }
  auto channel = std::make_shared<channel::Channel>(facts, arena, file);
  channel->keep_file(std::move(file));
  auto endpoint = std::make_unique<Endpoint>(channel, tenant, shared_, unsettled_);
  static_cast<void>(intake_.add(*endpoint));
  return *endpoints_.emplace(facts.options.port, std::move(endpoint)).first->second;
}

void EndpointTable::ask_to_be_roused() noexcept {
  for (const auto& [port, endpoint] : endpoints_) {
    channel::Channel::Signals& signals = endpoint->channel().signals();
    if (!signals.engine_asleep.exchange(true, std::memory_order_relaxed))
      signals.alarms.fetch_add(1, std::memory_order_release);
  }
}

void EndpointTable::survey(Survey& survey) const {
  std::size_t looks = Survey::kMostPeers;
  if (shared_.groups)
    transport::Transport::survey(shared_.groups->context().courier, looks, survey);
  for (const auto& [port, endpoint] : endpoints_) {
    survey.endpoints.push_back(endpoint->survey());
    transport::Transport::survey(*endpoint, looks, survey);
  }
}

bool EndpointTable::is_ours(std::uint16_t port) const noexcept {
  return seat_.crew == nullptr || engine_for(port, seat_.crew->size()) == seat_.index;
}

std::uint16_t EndpointTable::choose_port(std::uint16_t wanted, const channel::Tenant* tenant) {
  const std::uint32_t first = tenant != nullptr ? tenant->first_port : 1;
  const std::uint32_t last = tenant != nullptr ? tenant->last_port : UINT16_MAX;
  const auto is_free = [&](std::uint16_t port) {
    return is_ours(port) && !transport_.is_bound(port) && (tenant == nullptr || port != kGroupPort);
  };
  if (wanted != 0 && (wanted < first || wanted > last)) {
    throw Error{"port " + std::to_string(wanted) + " is outside this user's range, " +
                std::to_string(first) + " to " + std::to_string(last) +
                ": use one of those, or widen the range in polluxd's configuration"};
  }
  if (wanted != 0) {
    if (!is_ours(wanted))
      throw Error{"port " + std::to_string(wanted) +
                  " is on another engine of this address: ask that"};
    if (is_free(wanted)) return wanted;
    throw Error{"port " + std::to_string(wanted) + " of " + to_string(facts_.subnet.host) +
                " is in use: close that endpoint, or ask for port 0 to get a free one"};
  }
  // The upper half, so that the ports that servers ask for stay free.
  const std::uint32_t count = (last - first) / 2 + 1;
  const std::uint64_t start = transport_.secrets().draw() % count;
  for (std::uint32_t step = 0; step < count; ++step) {
    const auto port = static_cast<std::uint16_t>(last + 1 - count + (start + step) % count);
    if (is_free(port)) return port;
  }
  throw Error{"all ports from " + std::to_string(last - count + 1) + " to " + std::to_string(last) +
              (seat_.crew != nullptr ? " that this engine can have" : "") +
              " are in use: close some endpoints, or name a lower port"};
}

channel::Outbox& EndpointTable::add_outbox(channel::Channel& channel) {
  return intake_.add(endpoint_of(channel));
}

void EndpointTable::stop_receiving(channel::Channel& channel) {
  Endpoint& endpoint = endpoint_of(channel);
  endpoint.settle();
  transport_.stop_receiving(endpoint);
  transport_.on_room(endpoint);
}

void EndpointTable::stop_sending(channel::Channel& channel) {
  for (const auto& outbox : channel.outboxes()) intake_.take_written(*outbox);
  end_sends(endpoint_of(channel));
}

void EndpointTable::end_sends(Endpoint& endpoint) {
  transport_.stop_sending(endpoint);
  if (multicast::Member* const member = endpoint.member()) groups().expel(*member);
  endpoint.settle();
}

RegionKey EndpointTable::add_region(channel::Channel& channel, std::span<std::byte> memory,
                                    std::span<std::byte> owned, Rights rights, bool lendable) {
  return shared_.regions.add(endpoint_of(channel).incarnation, memory, owned, rights, lendable,
                             [arena = channel.arena().shared_from_this()](
                                 std::span<std::byte> block) { arena->give(block); });
}

Bytes EndpointTable::revoke_region(RegionKey key) {
  // Sends that were made before the close may still be in their rings.
  intake_.take_written();
  return shared_.regions.revoke(key);
}

bool EndpointTable::evict(channel::Channel& channel) {
  Endpoint& endpoint = endpoint_of(channel);
  endpoint.mute();
  intake_.remove(channel);
  stop_receiving(channel);
  end_sends(endpoint);
  if (endpoint.has_sends()) return false;
  close(channel);
  return true;
}

bool EndpointTable::drain(channel::Channel& channel) {
  Endpoint& endpoint = endpoint_of(channel);
  channel.refuse_sends();
  for (const auto& outbox : channel.outboxes()) intake_.take_written(*outbox);
  if (endpoint.has_sends() || !endpoint.stop_serving()) return false;
  stop_receiving(channel);
  return leave(channel) && !endpoint.inbox().has_backlog();
}

void EndpointTable::close(channel::Channel& channel) {
  intake_.remove(channel);
  endpoints_.erase(channel.facts().options.port);
}

}  // namespace pollux::engine
