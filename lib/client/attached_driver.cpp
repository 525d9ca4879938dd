#include "client/attached_driver.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include <pollux/error.hpp>

#include "base/backoff.hpp"
#include "base/bytes.hpp"
#include "channel/survey_file.hpp"

namespace pollux::client {

using Reply = Connection::Reply;

void AttachedDriver::rouse() noexcept {
  eventfd_write(bell_.get(), 1);
  make_way_for_woken();
}

Descriptor AttachedDriver::call_for_file(const channel::Call& call) {
  Reply reply = connection_->call(call);
  Connection::check_files(reply, 1);
  return std::move(reply.files[0]);
}

Counters AttachedDriver::counters() const {
  const std::scoped_lock lock{arena_lock_};
  try {
    counters_ =
        load<Counters>(connection_->call({.verb = Verb::counters, .engine = engine_}).tail.data());
    if (arena_)
      counters_[Counter::bytes_copied] += arena_->bytes_kept().load(std::memory_order_relaxed);
  } catch (const Error&) {
    // They have stopped.
  }
  return counters_;
}

Survey AttachedDriver::survey() {
  const Reply reply = connection_->call({.verb = Verb::survey, .engine = engine_});
  Connection::check_files(reply, 1);
  return channel::read_survey(reply.files[0], reply.value);
}

void AttachedDriver::make_arena() {
  const std::scoped_lock lock{arena_lock_};
  if (arena_) return;
  bell_ = call_for_file({.verb = Verb::bell, .engine = engine_});
  // Buffers keep the arena, and must not keep the daemon's attention.
  const auto grow = [connection = std::weak_ptr{connection_},
                     engine = engine_](std::span<std::byte> chunk) {
    const std::shared_ptr<Connection> daemon = connection.lock();
    if (!daemon) throw Error{"the node has gone: attach again"};
    daemon->call_for_memory(
        {.verb = Verb::grow, .engine = engine, .extent = {.size = chunk.size()}}, 1,
        [&](const Reply& reply) { Mapping::show(chunk, reply.files[0]); });
  };
  connection_->call_for_memory(
      {.verb = Verb::arena, .engine = engine_}, 1, [&](const Reply& reply) {
        arena_ = std::make_shared<channel::Arena>(
            reply.value, channel::Arena::Wiring{.ask_daemon = grow}, reply.files[0]);
      });
  Connection::add(arena_);
}

std::shared_ptr<channel::Channel> AttachedDriver::open(const channel::Call& call) {
  make_arena();
  std::shared_ptr<Channel> channel;
  connection_->call_for_memory(call, 2, [&](const Reply& reply) {
    channel =
        std::make_shared<Channel>(load<Channel::Facts>(reply.tail.data()), arena_, reply.files[0]);
    channel->add_outbox(0, reply.files[1]);
  });
  connection_->add(channel);
  return channel;
}

std::shared_ptr<channel::Channel> AttachedDriver::open(const EndpointOptions& options) {
  return open(channel::Call{.verb = Verb::open, .engine = engine_, .options = options});
}

std::shared_ptr<channel::Channel> AttachedDriver::enrol(const EndpointOptions& options,
                                                        const channel::Enrolment& enrolment) {
  channel::Call call{.verb = Verb::enrol,
                     .engine = engine_,
                     .options = options,
                     .owner = enrolment.owner,
                     .settings = enrolment.settings.value_or(GroupSettings{}),
                     .timeout = enrolment.options.timeout,
                     .own_messages = static_cast<std::uint8_t>(enrolment.options.own_messages)};
  call.name_size =
      static_cast<std::uint8_t>(enrolment.name.copy(call.name.data(), call.name.size()));
  return open(call);
}

std::vector<Peer> AttachedDriver::members(Channel& channel) {
  std::vector<Peer> members;
  if (channel.is_orphan()) return members;
  const Reply reply = connection_->call(call_on(Verb::members, channel));
  for (std::size_t at = 0; at < reply.tail.size(); at += sizeof(Peer))
    members.push_back(load<Peer>(&reply.tail[at]));
  return members;
}

channel::Outbox& AttachedDriver::add_outbox(Channel& channel) {
  connection_->call_for_memory(call_on(Verb::add_outbox, channel), 1,
                               [&](const Reply& reply) { channel.add_outbox(0, reply.files[0]); });
  return *channel.outboxes().back();
}

Descriptor AttachedDriver::doorbell(Channel& channel) {
  return call_for_file(call_on(Verb::doorbell, channel));
}

RegionKey AttachedDriver::add_region(Channel& channel, std::span<std::byte> memory,
                                     std::span<std::byte> owned, Rights rights, bool /*lendable*/) {
  if (owned.empty()) {
    throw UsageError{
        "polluxd cannot reach this process's own memory: make the region of a buffer from "
        "allocate()"};
  }
  channel::Call call = call_on(Verb::add_region, channel);
  call.rights = rights;
  call.extent = channel.arena().extent_of({owned, memory.size()});
  return RegionKey{connection_->call(call).value};
}

}  // namespace pollux::client
