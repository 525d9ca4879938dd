#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <pollux/buffer.hpp>

#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"
#include "tests/sim/model/network.hpp"

namespace pollux::sim {

/// Which lent memory a NIC can read.
enum class Reach : std::uint8_t { anything, mapped, nothing };

struct NicOptions {
  Cable cable;
  std::size_t transmit_frames = 512;
  std::size_t receive_frames = 1024;
  /// Tells the engine that frames cannot be damaged, which spares it the checksums.
  bool trusted = false;
  Reach reach = Reach::anything;
  std::size_t queues = 1;
  /// With rules for this many engines, a datagram goes to the queue that serves its port's engine.
  /// With 0, every frame goes where a hash of its sender and ports says.
  std::size_t rules_for_engines = 0;
  std::uint64_t hash_key = 0;
};

/// A host's port. It copies each frame out of its mbuf or into one, and holds none unless stalled.
class Nic final : public pmd::Link {
 public:
  /// `wake` is called when a frame has arrived, and when a full transmit ring has room again.
  Nic(Scheduler& scheduler, Network& network, pmd::Pool& pool, const pmd::MacAddress& mac,
      const NicOptions& options, const std::function<void()>& wake);

  [[nodiscard]] pmd::LinkTraits traits() const noexcept override;
  [[nodiscard]] std::size_t receive(std::span<pmd::Packet> packets) noexcept override {
    return receive(0, packets);
  }
  [[nodiscard]] std::size_t receive(std::size_t queue, std::span<pmd::Packet> packets) noexcept;
  [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override;

  /// For this long it takes packets as ever, but reads and frees them only at the end.
  void stall_for(Duration time) { stall_.set(stalled_until_ = scheduler_.now() + time); }
  /// Forgets the frames that have arrived, and those that a stall has kept.
  void reset() noexcept;

  [[nodiscard]] const Line& output() const noexcept { return output_; }
  [[nodiscard]] SwitchPort& switch_port() noexcept { return switch_port_; }
  /// Frames that found the receive ring full, or no mbuf that holds them.
  [[nodiscard]] std::uint64_t missed() const noexcept { return missed_; }

 private:
  void send(pmd::Packet packet);
  void end_stall();
  [[nodiscard]] bool reaches(Bytes bytes) const;
  [[nodiscard]] std::size_t queue_for(const Frame& frame) const noexcept;
  void on_arrival(Frame frame);

  Scheduler& scheduler_;
  pmd::Pool& pool_;
  pmd::MacAddress mac_;
  NicOptions options_;
  std::function<void()> wake_;
  Line output_;
  SwitchPort& switch_port_;
  Alarm room_;
  /// For each queue.
  std::pmr::vector<std::pmr::deque<Frame>> arrived_;
  std::uint64_t missed_ = 0;
  std::vector<std::weak_ptr<Bytes>> mappings_;
  std::vector<pmd::Packet> stalled_;
  Instant stalled_until_;
  Alarm stall_{scheduler_, [this] { end_stall(); }};
};

}  // namespace pollux::sim
