#include <pollux/region.hpp>

#include <string>
#include <utility>

#include <pollux/error.hpp>

#include "base/bytes.hpp"
#include "client/region_state.hpp"

namespace pollux::client {

RegionState::RegionState(Attachment attachment, std::span<std::byte> memory, Rights rights)
    : attachment_{std::move(attachment)}, memory_{memory} {
  channel::Arena& arena = attachment_.channel->arena();
  // The engine writes with the processor, and mapping costs system calls.
  const bool spared = rights == Rights::write && arena.needs_mapping();
  add({}, rights, !spared && arena.make_lendable(memory_, mapping_));
}

RegionState::RegionState(Attachment attachment, Buffer buffer, Rights rights)
    : attachment_{std::move(attachment)}, memory_{buffer.bytes()} {
  const channel::Arena& arena = attachment_.channel->arena();
  if (arena.owns(buffer)) {
    add({buffer.data(), buffer.capacity()}, rights, arena.is_lendable(buffer.data()));
    static_cast<void>(channel::Arena::unwrap(std::move(buffer)));
  } else {
    foreign_ = std::move(buffer);
    add({}, rights, arena.make_lendable(memory_, mapping_));
  }
}

RegionState::~RegionState() {
  Waiter waiter{attachment_, kForever};
  while (!revoke()) static_cast<void>(waiter.step());
  for (bool released = false; !released;) {
    attachment_.driver->control(
        [&](channel::Control& engine) { released = engine.release_region(key_); });
    if (!released) static_cast<void>(waiter.step());
  }
}

void RegionState::add(std::span<std::byte> owned, Rights rights, bool lendable) {
  if (attachment_.channel->signals().closed.load(std::memory_order_relaxed)) {
    throw Error{"the endpoint is closed: call region() before close()"};
  }
  attachment_.driver->control([&](channel::Control& engine) {
    key_ = engine.add_region(*attachment_.channel, memory_, owned, rights, lendable);
  });
}

bool RegionState::revoke() const {
  Bytes needed;
  attachment_.driver->control(
      [&](channel::Control& engine) { needed = engine.revoke_region(key_); });
  if (needed.empty()) return true;
  // Here and not in the engine's turn, which a large copy would hold up.
  channel::Arena& arena = attachment_.channel->arena();
  const channel::Block copy = arena.take(needed.size());
  if (copy.memory.empty()) return false;
  copy_bytes(copy.memory.data(), needed);
  arena.bytes_kept().fetch_add(needed.size(), std::memory_order_relaxed);
  attachment_.driver->control(
      [&](channel::Control& engine) { engine.move_region(key_, needed, copy.memory); });
  return true;
}

}  // namespace pollux::client

namespace pollux {

Region::Region() noexcept = default;
Region::Region(std::unique_ptr<client::RegionState> state) noexcept : state_{std::move(state)} {}
Region::Region(Region&& other) noexcept = default;
Region& Region::operator=(Region&& other) noexcept = default;
Region::~Region() = default;

RegionKey Region::key() const noexcept { return state_ ? state_->key() : RegionKey::none; }

std::span<std::byte> Region::bytes() const noexcept {
  return state_ ? state_->bytes() : std::span<std::byte>{};
}

Slice Region::slice(std::size_t offset, std::size_t size) const {
  const std::span<std::byte> all = bytes();
  if (offset > all.size() || size > all.size() - offset) {
    throw UsageError{std::to_string(size) + " bytes at offset " + std::to_string(offset) +
                     " do not lie within a region of " + std::to_string(all.size()) +
                     (state_ ? " bytes: take a smaller slice" : " bytes: it is closed")};
  }
  return {key(), offset, all.subspan(offset, size)};
}

void Region::close() noexcept { state_.reset(); }

}  // namespace pollux
