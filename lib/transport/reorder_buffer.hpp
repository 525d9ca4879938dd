#pragma once

#include <iterator>
#include <utility>

#include "base/intrusive.hpp"
#include "base/slab.hpp"
#include "pmd-glue/packet.hpp"
#include "transport/receive_budget.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// A frame of data, with the packet that it lies in.
struct HeldFrame : QueueHook {
  HeldFrame(const Frame& parsed, pmd::Packet&& owned) noexcept
      : frame{parsed}, packet{std::move(owned)} {}

  Frame frame;
  pmd::Packet packet;
};

/// Frames that have arrived before they can be used, by number.
class ReorderBuffer : Pinned {
 public:
  ReorderBuffer(Slab<HeldFrame>& store, ReceiveBudget& budget) noexcept
      : store_{store}, budget_{budget} {}
  ~ReorderBuffer() {
    while (!empty()) pop();
  }

  [[nodiscard]] bool empty() const noexcept { return frames_.empty(); }
  [[nodiscard]] HeldFrame& front() noexcept { return frames_.front(); }
  [[nodiscard]] Seq first() const noexcept { return frames_.front().frame.header.seq; }

  /// Takes the packet, unless that would go over the budget.
  [[nodiscard]] bool hold(const Frame& frame, pmd::Packet& packet) noexcept {
    if (!budget_.can_hold()) return false;
    budget_.hold();
    const Seq seq = frame.header.seq;
    HeldFrame& held = *store_.create(frame, std::move(packet));
    if (empty() || frames_.back().frame.header.seq < seq) {
      frames_.push_back(held);
      return true;
    }
    // Repairs come in order, so the next belongs soon after the last.
    auto before = filled_ != nullptr && filled_->frame.header.seq < seq
                      ? frames_.iterator_to(*filled_)
                      : frames_.before_begin();
    while (std::next(before)->frame.header.seq < seq) ++before;
    frames_.insert_after(before, held);
    filled_ = &held;
    return true;
  }

  void pop() noexcept {
    if (filled_ == &front()) filled_ = nullptr;
    store_.destroy(&take_front(frames_));
    budget_.unhold();
  }

 private:
  Slab<HeldFrame>& store_;
  ReceiveBudget& budget_;
  Queue<HeldFrame> frames_;
  HeldFrame* filled_ = nullptr;
};

}  // namespace pollux::transport
