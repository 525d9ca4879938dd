#pragma once

#include <rte_mbuf.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <span>
#include <utility>

#include "base/pinned.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::pmd {

/// Lends memory to a link as external mbufs, and tells when the link has let go of it. It belongs
/// to the thread that calls the link, and must outlive the mbufs.
class Loans : Pinned {
 public:
  /// Stands for all loans made before it was taken.
  enum class Ticket : std::uint32_t {};

  /// `recall` urges the link to let go of what it has sent.
  explicit Loans(std::function<void()> recall) noexcept : recall_{std::move(recall)} {}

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

  [[nodiscard]] Ticket ticket() const noexcept { return Ticket{epoch_}; }

  /// Loans are counted in two epochs. A new one begins only when the one before last is empty, so
  /// steady traffic cannot keep a ticket waiting.
  [[nodiscard]] bool are_back(Ticket ticket) noexcept {
    for (; epoch_ - std::to_underlying(ticket) < 2; ++epoch_) {
      if (outstanding_[(epoch_ + 1) % 2] == 0) continue;
      recall_();
      return false;
    }
    return true;
  }

 private:
  std::uint32_t epoch_ = 0;
  std::array<std::size_t, 2> outstanding_{};
  std::function<void()> recall_;
};

}  // namespace pollux::pmd
