#include "service/lodging.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include <pollux/error.hpp>

#include "base/memory_file.hpp"
#include "channel/channel.hpp"

namespace pollux::service {
namespace {

using channel::Arena;
using channel::Control;
using channel::Verb;

/// Address space for each client. It holds messages of up to 16 GiB.
constexpr std::size_t kArenaBytes = std::size_t{32} << 30U;
/// What an outbox's ring and accounts can come to.
constexpr std::size_t kOutboxBytes = std::size_t{4} << 20U;

Reply reply_with(Descriptor file) {
  Reply reply;
  reply.files.push_back(std::move(file));
  return reply;
}

/// What an arena has taken of a user's memory, for as long as it lives.
class MemoryAccount : Pinned {
 public:
  explicit MemoryAccount(Allowance memory) noexcept : memory_{std::move(memory)} {}
  ~MemoryAccount() { memory_.give_back(taken_); }

  [[nodiscard]] bool take(std::size_t size) noexcept {
    if (!memory_.try_take(size)) return false;
    taken_ += size;
    return true;
  }

 private:
  Allowance memory_;
  std::atomic<std::size_t> taken_ = 0;
};

channel::Enrolment enrolment_in(const channel::Call& call) {
  if (call.name_size > call.name.size() || call.settings.order > Order::total ||
      call.settings.slow > Slow::skip) {
    throw Offence{"it asked for a group that makes no sense"};
  }
  return {.name = {call.name.data(), call.name_size},
          .owner = call.owner,
          .settings = call.owner == Ipv4::any ? std::optional{call.settings} : std::nullopt,
          .options = {.timeout = call.timeout, .own_messages = call.own_messages != 0}};
}

}  // namespace

Lodging::Lodging(channel::Driver& driver, User& user, std::size_t engine, pid_t process,
                 std::function<void()> call_for_review)
    : driver_{driver}, user_{user}, tenant_{std::make_shared<channel::Tenant>()} {
  tenant_->call_for_review = std::move(call_for_review);
  tenant_->share = user.shares[engine];
  tenant_->process = static_cast<std::uint32_t>(process);
  tenant_->user = user.id;
  tenant_->first_port = user.quota.first_port;
  tenant_->last_port = user.quota.last_port;
}

Reply Lodging::serve(const channel::Call& call) {
  if (call.verb == Verb::bell) return lend_bell();
  if (call.verb == Verb::arena) return make_arena();
  if (!tenant_->arena) throw Offence{"it made a call before it had its memory"};
  if (call.verb == Verb::grow) return grow(call.extent.size);
  if (call.verb == Verb::open || call.verb == Verb::enrol) return open(call);
  if (call.verb == Verb::remove_region) {
    if (!regions_.contains(call.key)) throw Offence{"it named a region that it does not have"};
    remove_region(call.key);
    return {.value = 1};
  }
  const auto room = rooms_.find(call.port);
  if (room == rooms_.end()) throw Offence{"it named an endpoint that it does not have"};
  return serve(call, room->second);
}

Reply Lodging::lend_bell() {
  bell_ = driver_.lend_bell();
  Descriptor copy{bell_ ? fcntl(bell_->get(), F_DUPFD_CLOEXEC, 0) : -1};
  if (!copy) throw Error{"cannot share a descriptor: raise polluxd's limit on open files"};
  return reply_with(std::move(copy));
}

Reply Lodging::make_arena() {
  if (tenant_->arena) throw Offence{"it asked for its memory twice"};
  Reply reply = reply_with(make_memory_file(Arena::file_size(kArenaBytes)));
  Arena::Wiring wiring;
  driver_.landlord([&](channel::Landlord& engine) { wiring = engine.wiring(); });
  wiring.may_carve = [account = std::make_shared<MemoryAccount>(user_.memory)](std::size_t size) {
    return account->take(size);
  };
  reply.value = kArenaBytes;
  reply.on_mapped = [this, arena = std::make_shared<Arena>(kArenaBytes, std::move(wiring),
                                                           reply.files[0])](bool mapped) {
    if (mapped) tenant_->arena = arena;
  };
  return reply;
}

Reply Lodging::grow(std::size_t size) {
  Arena& arena = *tenant_->arena;
  if (!arena.can_extend(size)) throw Offence{"it asked for memory beyond its arena"};
  const Allowance::Lease lease = user_.memory.lease(size);
  Reply reply = reply_with(arena.prepare_extension(size));
  reply.on_mapped = [this, &arena, size, lease](bool mapped) {
    if (mapped) return arena.extend(size, lease);
    if (size > declined_.size) declined_ = {size, lease};
  };
  return reply;
}

std::vector<Allowance::Lease> Lodging::lease_outbox() {
  return {user_.endpoints.lease(1), user_.memory.lease(kOutboxBytes)};
}

Reply Lodging::open(const channel::Call& call) {
  if (call.options.mode > Mode::unreliable || call.options.receive > Receive::scattered)
    throw Offence{"it asked for an endpoint that makes no sense"};
  Room room{.leases = lease_outbox()};
  room.leases.push_back(user_.memory.lease(call.options.receive_budget));
  const auto enrolment =
      call.verb == Verb::enrol ? std::optional{enrolment_in(call)} : std::nullopt;
  driver_.landlord([&](channel::Landlord& engine) {
    room.channel = engine.open_for(tenant_, call.options, enrolment);
  });

  const channel::Channel::Facts& facts = room.channel->facts();
  Reply reply = reply_with(room.channel->take_file());
  reply.files.push_back(room.channel->outbox(0).take_file());
  reply.tail.add(facts);
  reply.on_mapped = [this, port = facts.options.port](bool mapped) {
    if (!mapped) close(port);
  };
  rooms_.emplace(facts.options.port, std::move(room));
  return reply;
}

Reply Lodging::add_outbox(Room& room) {
  const std::vector<Allowance::Lease> leases = lease_outbox();
  Reply reply;
  driver_.control(
      [&](Control& engine) { reply = reply_with(engine.add_outbox(*room.channel).take_file()); });
  room.leases.insert(room.leases.end(), leases.begin(), leases.end());
  reply.on_mapped = [](bool /*mapped*/) {};
  return reply;
}

Reply Lodging::serve(const channel::Call& call, Room& room) {
  if (call.verb == Verb::add_outbox) return add_outbox(room);
  if (call.verb == Verb::add_region) return add_region(call, room);
  Reply reply{.value = 1};
  if (call.verb == Verb::close) {
    close(call.port);
    return reply;
  }
  channel::Channel& channel = *room.channel;
  driver_.control([&](Control& engine) {
    switch (call.verb) {
      case Verb::doorbell: reply = reply_with(engine.doorbell(channel)); break;
      case Verb::members:
        for (const Peer& member : engine.members(channel)) reply.tail.add(member);
        break;
      case Verb::leave: reply.value = engine.leave(channel) ? 1 : 0; break;
      case Verb::stop_serving: reply.value = engine.stop_serving(channel) ? 1 : 0; break;
      case Verb::stop_receiving: engine.stop_receiving(channel); break;
      case Verb::stop_sending: engine.stop_sending(channel); break;
      default: throw Offence{"it made a call that there is none of"};
    }
  });
  return reply;
}

Reply Lodging::add_region(const channel::Call& call, Room& room) {
  const Arena& arena = *tenant_->arena;
  if (call.extent.capacity == 0 || !arena.is_sound(call.extent))
    throw Offence{"it made a region of memory that is not its own"};
  Allowance::Lease lease = user_.regions.lease(1);
  const channel::Block block = arena.block_at(call.extent);
  RegionKey key = RegionKey::none;
  driver_.control([&](Control& engine) {
    key = engine.add_region(*room.channel, block.memory.first(block.size), block.memory,
                            call.rights, arena.is_lendable(block.memory.data()));
  });
  regions_.emplace(key, std::move(lease));
  return {.value = std::to_underlying(key)};
}

void Lodging::remove_region(RegionKey key) noexcept {
  // Its memory is the arena's, so there is nothing to copy or to wait for.
  driver_.control([&](Control& engine) {
    static_cast<void>(engine.revoke_region(key));
    static_cast<void>(engine.release_region(key));
  });
  regions_.erase(key);
}

void Lodging::close(std::uint16_t port) noexcept {
  closing_.push_back(std::move(rooms_.extract(port).mapped()));
  tidy();
}

void Lodging::vacate() noexcept {
  // The engine then reads no more from its rings.
  tenant_->accuse_of("it has gone");
  bell_.reset();
  while (!rooms_.empty()) closing_.push_back(std::move(rooms_.extract(rooms_.begin()).mapped()));
  tidy();
  while (!regions_.empty()) remove_region(regions_.begin()->first);
}

bool Lodging::tidy() noexcept {
  closing_.remove_if([&](const Room& room) {
    bool closed = false;
    driver_.landlord([&](channel::Landlord& engine) { closed = engine.evict(*room.channel); });
    driver_.rouse();
    return closed;
  });
  return closing_.empty();
}

bool Lodging::finish_sends() noexcept {
  bool done = true;
  for (const auto& [port, room] : rooms_) {
    room.channel->refuse_sends();
    for (const auto& outbox : room.channel->outboxes()) done &= outbox->drained();
  }
  return done;
}

bool Lodging::drain() noexcept {
  bool done = true;
  for (const auto& room : rooms_) {
    driver_.landlord(
        [&](channel::Landlord& engine) { done &= engine.drain(*room.second.channel); });
  }
  driver_.rouse();
  return done;
}

}  // namespace pollux::service
