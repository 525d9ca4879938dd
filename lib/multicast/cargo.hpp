#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>

#include "base/mapping.hpp"
#include "base/slab.hpp"
#include "multicast/wire.hpp"
#include "pmd-glue/packet.hpp"
#include "transport/mailbox.hpp"

namespace pollux::multicast {

class Depot;

/// How much of the depot one of the daemon's users holds. Only that engine's turn touches it.
using DepotAccount = std::shared_ptr<std::size_t>;

/// Bytes that cells and flows share, and whatever keeps them where they are: the frame that they
/// came in, a block of the depot, or an application's send, which ends with the last reference.
struct Cargo : transport::Source, Pinned {
  explicit Cargo(Depot& home) noexcept : depot{home} {}

  Depot& depot;
  std::uint32_t references = 0;
  pmd::Packet packet;
  std::span<std::byte> block;
  /// Who pays for the block, if anybody.
  DepotAccount account;
  transport::Parcel* parcel = nullptr;
  transport::Mailbox* sender = nullptr;
  /// For the ending: what the parcel's tree keeps in flight.
  std::size_t window_bytes = 0;
};

using SharedCargo = boost::intrusive_ptr<Cargo>;

/// What one engine tells another: a head, and perhaps a part of some cargo.
struct Cell {
  [[nodiscard]] Bytes bytes() const noexcept {
    return cargo ? Bytes{cargo->at(offset), size} : Bytes{};
  }

  Head head;
  SharedCargo cargo{};
  std::size_t offset = 0;
  std::size_t size = 0;
  /// In a packed cell, counted once at each engine.
  std::uint32_t messages = 0;
};

/// All memory of an engine's groups. None of it is the heap's.
class Depot : Pinned {
 public:
  static constexpr std::size_t kMaxBlockBytes = std::size_t{1} << 30U;

  /// `devices_read` says that the link can read only memory that has been mapped for it.
  Depot(transport::PortReserve& reserve, bool devices_read)
      : packets_{SIZE_MAX, reserve}, devices_read_{devices_read} {}

  /// For tables, whose sizes the limits on groups bound.
  [[nodiscard]] std::pmr::memory_resource* memory() noexcept { return &pools_; }

  /// While this is true, what follows may be called a few times more. It takes thousands of senders
  /// with full windows to get there.
  [[nodiscard]] bool has_room() const noexcept {
    return block_bytes_ < kMaxBlockBytes && cargoes_.in_use() < kMaxCargoes / 2;
  }

  [[nodiscard]] SharedCargo make_block(std::size_t size) noexcept {
    Cargo& cargo = *cargoes_.create(*this);
    cargo.base = static_cast<std::byte*>(pools_.allocate(size + 1, 1));
    cargo.block = {cargo.base, size};
    cargo.lendable = !devices_read_;
    block_bytes_ += size;
    return &cargo;
  }

  [[nodiscard]] SharedCargo copy(Bytes bytes) noexcept {
    SharedCargo cargo = make_block(bytes.size());
    copy_bytes(cargo->base, bytes);
    return cargo;
  }

  /// Takes the frame that `bytes` lie in. Null if the port cannot spare it.
  [[nodiscard]] SharedCargo keep(Bytes bytes, pmd::Packet& packet) noexcept {
    if (!packets_.can_hold()) return {};
    packets_.hold();
    Cargo& cargo = *cargoes_.create(*this);
    cargo.base = packet.data() + (bytes.data() - packet.data());
    cargo.lendable = !devices_read_ || packet.is_addressed_virtually();
    cargo.packet = std::move(packet);
    return &cargo;
  }

  [[nodiscard]] SharedCargo wrap(transport::Parcel& parcel, transport::Mailbox& sender) noexcept {
    Cargo& cargo = *cargoes_.create(*this);
    cargo.base = parcel.is_large() ? parcel.large.block.data() : parcel.data;
    cargo.lendable = parcel.is_large() && parcel.large.lendable;
    cargo.parcel = &parcel;
    cargo.sender = &sender;
    return &cargo;
  }

  /// Until the cargo goes.
  static void charge(Cargo& cargo, const DepotAccount& account) noexcept {
    cargo.account = account;
    *account += cost_of(cargo);
  }

  void destroy(Cargo& cargo) noexcept {
    if (cargo.account) *cargo.account -= cost_of(cargo);
    if (cargo.packet) packets_.unhold();
    if (cargo.block.data() != nullptr) {
      block_bytes_ -= cargo.block.size();
      pools_.deallocate(cargo.block.data(), cargo.block.size() + 1, 1);
    }
    if (cargo.parcel != nullptr) cargo.sender->end(*cargo.parcel, cargo.window_bytes);
    cargoes_.destroy(&cargo);
  }

  void trim() noexcept { cargoes_.trim(); }

 private:
  /// Half for what peers send, and half for every parcel that there can be.
  static constexpr std::size_t kMaxCargoes = std::size_t{1} << 23U;
  static constexpr std::size_t kAddressSpace = std::size_t{16} << 30U;
  /// Above any one table, for a larger block would never be used again.
  static constexpr std::size_t kLargestBlock = std::size_t{1} << 20U;

  /// So that small blocks use up an account no later than they would its part of the cargoes.
  [[nodiscard]] static std::size_t cost_of(const Cargo& cargo) noexcept {
    return cargo.block.size() + kMaxBlockBytes / (kMaxCargoes / 2);
  }

  Mapping space_{kAddressSpace};
  std::pmr::monotonic_buffer_resource carver_{space_.data(), space_.size(),
                                              std::pmr::null_memory_resource()};
  std::pmr::unsynchronized_pool_resource pools_{{.largest_required_pool_block = kLargestBlock},
                                                &carver_};
  Slab<Cargo> cargoes_{kMaxCargoes};
  transport::ReceiveBudget packets_;
  std::size_t block_bytes_ = 0;
  bool devices_read_;
};

inline void intrusive_ptr_add_ref(Cargo* cargo) noexcept { ++cargo->references; }
inline void intrusive_ptr_release(Cargo* cargo) noexcept {
  if (--cargo->references == 0) cargo->depot.destroy(*cargo);
}

}  // namespace pollux::multicast
