#pragma once

#include <cstddef>
#include <span>

#include "base/time.hpp"
#include "channel/capture_ring.hpp"
#include "net/wiretap.hpp"

namespace pollux::engine {

/// Copies the frames that pass between an interface and its link into a capture's ring.
class Recorder final : public net::Wiretap {
 public:
  /// All three must outlive it.
  Recorder(pmd::Link& link, const Clock& clock, channel::CaptureWriter& ring) noexcept
      : link_{link}, clock_{clock}, ring_{ring} {}

  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return link_.traits(); }
  [[nodiscard]] std::size_t receive(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override;
  void see_loopback(std::span<const pmd::Packet> frames) noexcept override;

 private:
  using Way = channel::CapturedFrame::Way;

  void record(std::span<const pmd::Packet> frames, Way way) noexcept;
  void add(const pmd::Packet& frame, Way way, Instant now) noexcept;

  pmd::Link& link_;
  const Clock& clock_;
  channel::CaptureWriter& ring_;
};

}  // namespace pollux::engine
