#include "bulk/regions.hpp"

#include <algorithm>
#include <string>

#include <pollux/error.hpp>

#include "transport/reassembler.hpp"

namespace pollux::bulk {

RegionKey Regions::add(Incarnation owner, std::span<std::byte> memory, std::span<std::byte> block,
                       Rights rights, bool lendable, FreeBlock free_block) {
  constexpr std::size_t kLargest = transport::Reassembler::kMaxMessage;
  if (memory.size() > kLargest) {
    throw UsageError{"a region can have at most " + std::to_string(kLargest) + " bytes: split it"};
  }
  Region* const region = regions_.create();
  if (region == nullptr) {
    throw Error{"this node has " + std::to_string(kMaxRegions) +
                " regions: use fewer and larger ones"};
  }
  while (region->key == 0 || index_.find(region->key) != nullptr) region->key = secrets_.draw();
  region->base = memory.data();
  region->lendable = lendable;
  region->size = memory.size();
  region->owner = owner;
  region->rights = rights;
  region->block = block;
  region->free_block = std::move(free_block);
  index_.insert(*region);
  return RegionKey{region->key};
}

Bytes Regions::revoke(RegionKey key) noexcept {
  Region& region = held(key);
  region.open = false;
  while (!region.writers.empty()) {
    region.writers.front().head.fault = transport::RemoteHead::Fault::closed;
    stop_writing(region.writers.front());
  }
  if (!region.block.empty() || region.read_from >= region.read_to) return {};
  return {region.at(region.read_from), region.at(region.read_to)};
}

void Regions::move(RegionKey key, Bytes part, std::span<std::byte> copy) noexcept {
  Region& region = held(key);
  region.first = static_cast<std::uint64_t>(part.data() - region.base);
  region.base = copy.data();
  region.block = copy;
  region.lendable = false;
  region.closed_at = loans_.ticket();
}

bool Regions::release(RegionKey key) noexcept {
  Region& region = held(key);
  if (region.block.empty() && !region.closed_at) region.closed_at = loans_.ticket();
  if (region.closed_at && !loans_.are_back(*region.closed_at)) return false;
  index_.erase(region);
  region.held = false;
  destroy_if_unused(region);
  return true;
}

transport::Piece Regions::use(Region& region, std::uint64_t offset, std::uint64_t size,
                              bool reads) noexcept {
  ++region.uses;
  if (reads && size != 0) {
    region.read_from = std::min(region.read_from, offset);
    region.read_to = std::max(region.read_to, offset + size);
  }
  return {&region, offset, size};
}

void Regions::drop(const transport::Piece& piece) noexcept {
  Region& region = region_of(piece);
  if (--region.uses != 0) return;
  region.read_from = UINT64_MAX;
  region.read_to = 0;
  destroy_if_unused(region);
}

void Regions::start_writing(Transfer& transfer, Region& region, std::uint64_t offset) noexcept {
  transfer.memory = region.at(offset);
  region.writers.push_back(transfer);
}

void Regions::stop_writing(Transfer& transfer) noexcept {
  transfer.memory = nullptr;
  transfer.of_region.unlink();
}

void Regions::destroy_if_unused(Region& region) noexcept {
  if (region.held || region.uses != 0) return;
  if (!region.block.empty()) region.free_block(region.block);
  regions_.destroy(&region);
}

}  // namespace pollux::bulk
