#pragma once

#include <rte_mbuf.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include "base/pinned.hpp"
#include "pmd-glue/packet.hpp"
#include "pmd-glue/pool.hpp"

namespace pollux::pmd {

/// Lends memory to a link as external mbufs, and tells when the link has let go of it. It belongs
/// to the thread that calls the link, and must outlive the mbufs.
class Loans : Pinned {
 public:
  /// Stands for all loans made before it was taken.
  enum class Ticket : std::uint32_t {};

  /// `recall` urges the link to let go of what it has sent.
  explicit Loans(std::function<void()> recall) noexcept : recall_{std::move(recall)} {}

  /// For a driver that only copies from its mbufs, within the burst. Runs are then lent by mbufs
  /// that merely point at the memory, and are quicker to free than external ones. Throws `Error`.
  void lend_by_pointer(int socket) {
    pointers_.emplace(Pool::Shape{
        .packets = 2 * kBurst - 1, .frame_room = 0, .socket = socket, .exclusive = true});
  }

  /// Makes a fresh `packet` show `bytes`, which it does not copy.
  void lend(Packet& packet, std::span<const std::byte> bytes) noexcept {
    rte_mbuf* const mbuf = packet.mbuf();
    std::size_t& count = outstanding_[epoch_ % 2];
    ++count;
    // In the mbuf's own idle buffer. With one for each mbuf, freeing needs no atomic operation.
    auto* const info = new (mbuf->buf_addr) rte_mbuf_ext_shared_info{
        [](void* /*address*/, void* counter) { --*static_cast<std::size_t*>(counter); }, &count, 1};
    // `Link::map` makes a device's addresses the same as ours.
    rte_pktmbuf_attach_extbuf(mbuf, const_cast<std::byte*>(bytes.data()),
                              reinterpret_cast<rte_iova_t>(bytes.data()),
                              static_cast<std::uint16_t>(bytes.size()), info);
    packet.resize(bytes.size());
  }

  /// Cuts `run` into up to a burst of parts of `stride` bytes, and calls `fill(head, part, index)`
  /// with each, or with none. The head is fresh from `pool`.
  template <class Fill>
  [[nodiscard, gnu::always_inline]] bool lend_run(Pool& pool, std::span<const std::byte> run,
                                                  std::size_t stride, Fill fill) noexcept {
    const std::size_t count = run.size() / stride;
    std::array<rte_mbuf*, 2 * kBurst> room;
    const std::span mbufs = std::span{room}.first(2 * count);
    const bool points = take_pointers(mbufs.last(count));
    if (!pool.take(points ? mbufs.first(count) : mbufs)) {
      if (points) pointers_->give(mbufs.last(count));
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::span bytes = run.subspan(i * stride, stride);
      rte_pktmbuf_reset(mbufs[i]);
      Packet part{mbufs[count + i]};
      if (points) {
        point(part, bytes);
      } else {
        // Only a frame's first segment describes it.
        part.mbuf()->ol_flags = 0;
        lend(part, bytes);
      }
      fill(Packet{mbufs[i]}, std::move(part), i);
    }
    return true;
  }

  [[nodiscard]] Ticket ticket() const noexcept { return Ticket{epoch_}; }

  /// Loans are counted in two epochs. A new one begins only when the one before last is empty, so
  /// steady traffic cannot keep a ticket waiting.
  [[nodiscard]] bool are_back(Ticket ticket) noexcept {
    collect_pointers();
    for (; epoch_ - std::to_underlying(ticket) < 2; ++epoch_) {
      if (outstanding_[(epoch_ + 1) % 2] == 0) continue;
      recall_();
      return false;
    }
    return true;
  }

 private:
  static void point(const Packet& packet, std::span<const std::byte> bytes) noexcept {
    rte_mbuf* const mbuf = packet.mbuf();
    mbuf->buf_addr = const_cast<std::byte*>(bytes.data());
    mbuf->data_off = 0;
    mbuf->data_len = static_cast<std::uint16_t>(bytes.size());
  }

  /// All that are out count as one loan, so a later epoch goes without until they are back.
  [[nodiscard]] bool take_pointers(std::span<rte_mbuf*> mbufs) noexcept {
    if (!pointers_) return false;
    if (pointed_in_ != epoch_) {
      collect_pointers();
      if (pointed_in_) return false;
      pointed_in_ = epoch_;
      ++outstanding_[epoch_ % 2];
    }
    return pointers_->take(mbufs);
  }
  void collect_pointers() noexcept {
    if (!pointed_in_ || pointers_->in_use() != 0) return;
    --outstanding_[*pointed_in_ % 2];
    pointed_in_.reset();
  }

  std::uint32_t epoch_ = 0;
  std::array<std::size_t, 2> outstanding_{};
  std::function<void()> recall_;
  std::optional<Pool> pointers_;
  std::optional<std::uint32_t> pointed_in_;
};

}  // namespace pollux::pmd
