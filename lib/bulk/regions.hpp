#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <pollux/buffer.hpp>
#include <pollux/region.hpp>

#include "base/hash_index.hpp"
#include "base/slab.hpp"
#include "bulk/transfer.hpp"
#include "pmd-glue/loans.hpp"
#include "transport/parcel.hpp"
#include "transport/secrets.hpp"

namespace pollux::bulk {

using FreeBlock = std::function<void(std::span<std::byte>)>;

struct Region : transport::Source, Pinned {
  std::uint64_t key = 0;
  Region* next_in_bucket = nullptr;
  std::size_t size = 0;
  /// The endpoint that peers reach it through.
  Incarnation owner = Incarnation::any;
  Rights rights = Rights::none;
  bool open = true;
  /// The application has yet to release it.
  bool held = true;
  /// Memory to free with it. If there is none, the memory is the application's.
  std::span<std::byte> block;
  FreeBlock free_block;
  /// Pieces of parcels that name it, and the range that those read.
  std::size_t uses = 0;
  std::uint64_t read_from = UINT64_MAX;
  std::uint64_t read_to = 0;
  List<Transfer, &Transfer::of_region> writers;
  std::optional<pmd::Loans::Ticket> closed_at;
};

/// An engine's regions. Each lives until its application and the last send have let go.
class Regions : Pinned {
 public:
  static constexpr std::size_t kMaxRegions = std::size_t{1} << 20U;

  Regions(transport::Secrets& secrets, pmd::Loans& loans)
      : secrets_{secrets},
        loans_{loans},

        index_{16, secrets.draw()} {}

  /// These four are those of `channel::Control`. The first throws `Error`.
  [[nodiscard]] RegionKey add(Incarnation owner, std::span<std::byte> memory,
                              std::span<std::byte> block, Rights rights, bool lendable,
                              FreeBlock free_block);
  [[nodiscard]] Bytes revoke(RegionKey key) noexcept;
  void move(RegionKey key, Bytes part, std::span<std::byte> copy) noexcept;
  [[nodiscard]] bool release(RegionKey key) noexcept;

  /// Null unless it is open.
  [[nodiscard]] Region* find(RegionKey key) const noexcept {
    Region* const region = index_.find(static_cast<std::uint64_t>(key));
    return region != nullptr && region->open ? region : nullptr;
  }

  /// A piece for a parcel, which `reads` it or is to fill it. Give it back to `drop`.
  [[nodiscard]] static transport::Piece use(Region& region, std::uint64_t offset,
                                            std::uint64_t size, bool reads) noexcept;
  void drop(const transport::Piece& piece) noexcept;

  [[nodiscard]] static Region& region_of(const transport::Piece& piece) noexcept {
    return static_cast<Region&>(*piece.source);
  }

  /// Has `transfer` land in the region, until `stop_writing` or until that closes.
  static void start_writing(Transfer& transfer, Region& region, std::uint64_t offset) noexcept;
  static void stop_writing(Transfer& transfer) noexcept;

 private:
  [[nodiscard]] Region& held(RegionKey key) const noexcept {
    return *index_.find(static_cast<std::uint64_t>(key));
  }
  void destroy_if_unused(Region& region) noexcept;

  transport::Secrets& secrets_;
  pmd::Loans& loans_;

  HashIndex<Region> index_;
  Slab<Region> regions_{kMaxRegions};
};

}  // namespace pollux::bulk
